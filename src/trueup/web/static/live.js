// Keeps a page up to date by fetching it again and changing only what differs,
// so that focus, selection and scrolling stay where the reader left them.
"use strict";

const control = document.getElementById("live");
const wanted = control.querySelector("input");
const trouble = control.querySelector("[role=status]");
const LONGEST_WAIT = 4000;
// Just after a button was pressed, its effect is moments away.
let wait = new URLSearchParams(location.search).has("done") ? 250 : LONGEST_WAIT;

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

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  if (response.redirected) return "Not up to date: you are signed out.";
  if (!response.ok) return `Not up to date: the daemon answered ${response.status}.`;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  patch(document.querySelector("main"), fresh.querySelector("main"));
  return "";
}

async function tick() {
  if (wanted.checked && !document.hidden) {
    const words = await refresh().catch(() => "Not up to date: the daemon cannot be reached.");
    if (trouble.textContent !== words) trouble.textContent = words;
  }
  wait = Math.min(wait * 2, LONGEST_WAIT);
  setTimeout(tick, wait);
}

control.hidden = false;
setTimeout(tick, wait);
