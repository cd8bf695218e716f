// A button with `data-copies` copies the text of the element with that id. Without this script it stays hidden.
for (const button of document.querySelectorAll("button[data-copies]")) {
  const source = document.getElementById(button.dataset.copies);
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers give the clipboard only to pages over HTTPS or on this machine.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 3000);
  });
}
