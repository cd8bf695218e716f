// Says so when a page can no longer be trusted. A live page is also kept up to date, by fetching it again and
// changing only what differs, so that focus, selection and scrolling stay where the reader left them.
"use strict";

const control = document.getElementById("live");
const banner = document.getElementById("outdated");
const LONGEST_WAIT = control ? 4000 : 15000;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
// Just after a button was pressed, its effect is moments away.
let wait = control && new URLSearchParams(location.search).has("done") ? 250 : LONGEST_WAIT;
let loadedAt = Date.now();
let trouble = "";

// A link or form with another target is another thing: what has the focus must never change its meaning.
function identity(node) {
  const attribute = (name) => node.getAttribute?.(name);
  return [node.nodeName, attribute("id"), attribute("href"), attribute("action")].join(" ");
}

function patch(old, fresh) {
  if (old === control || old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const unmatched = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unmatched.findIndex((candidate) => identity(candidate) === identity(child));
    return [at < 0 ? null : unmatched.splice(at, 1)[0], child];
  });
  unmatched.forEach((node) => node.remove());
  let previous = null;
  for (const [kept, child] of pairs) {
    const node = kept ?? child;
    const place = previous ? previous.nextSibling : old.firstChild;
    // Moving a node takes its focus away, so the others move around that one.
    if (node !== place && !node.contains(document.activeElement)) old.insertBefore(node, place);
    if (kept) patch(kept, child);
    previous = node;
  }
}

// Returns what is wrong, if anything is.
async function refresh() {
  const isLive = control?.querySelector("input").checked;
  const options = { redirect: "manual", signal: AbortSignal.timeout(10000) };
  const response = await fetch(isLive ? location.href : "/signed-in", options);
  if (response.type === "opaqueredirect" || response.status === 401) return "you are signed out";
  if (!response.ok) return `the daemon answered ${response.status}`;
  // What happened while the daemon was away is not on this page.
  if (!isLive) return trouble && "the daemon or your sign-in was away for a while";
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  patch(document.querySelector("main"), fresh.querySelector("main"));
  loadedAt = Date.now();
  return "";
}

function showTrouble() {
  banner.hidden = !trouble;
  if (!trouble) return;
  const seconds = Math.max(1, (Date.now() - loadedAt) / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size);
  const age = new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / size), unit);
  const [headline, words] = [banner.querySelector("b"), `This page is out of date: ${trouble}.`];
  if (headline.textContent !== words) headline.textContent = words;
  banner.querySelector("span").textContent = `It shows how things stood ${age}.`;
  if (!document.title.startsWith("Out of date")) document.title = `Out of date · ${document.title}`;
}

async function tick() {
  timer = null;
  if (!document.hidden) trouble = await refresh().catch(() => "the daemon cannot be reached");
  showTrouble();
  wait = Math.min(wait * 2, LONGEST_WAIT);
  timer = setTimeout(tick, wait);
}

let timer = setTimeout(tick, wait);
// Nothing was asked while the tab was hidden.
document.addEventListener("visibilitychange", () => {
  if (document.hidden || timer === null) return;
  clearTimeout(timer);
  tick();
});
if (control) control.hidden = false;
