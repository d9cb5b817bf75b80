// Opening and closing: the equal lines of a diff, and all findings at once.
const anyOpen = () => findings.some((finding) => finding.open);

function labelFoldAll() {
  byId("fold-all").textContent = anyOpen() ? "Collapse all" : "Expand all";
}

function foldAll() {
  const open = !anyOpen();
  for (const finding of findings) finding.open = open;
}

for (const button of all(".fold button")) {
  button.addEventListener("click", () => {
    const rows = button.closest("tbody").nextElementSibling;
    rows.hidden = !rows.hidden;
    button.setAttribute("aria-expanded", !rows.hidden);
  });
}

byId("fold-all").addEventListener("click", foldAll);
document.addEventListener("toggle", labelFoldAll, true);
keys.set("e", foldAll);
labelFoldAll();
