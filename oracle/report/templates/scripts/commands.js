// Commands: each can be copied, and those that act on a finding name this page as their report.
function ownFile() {
  // A page on a server has to be downloaded first, and then keeps only its name.
  const path = location.protocol === "file:" ? location.pathname : location.pathname.split("/").at(-1);
  try {
    return decodeURIComponent(path) || "report.html";
  } catch {
    return "report.html"; // The path is not UTF-8.
  }
}

const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const flag of all(".this-page")) flag.textContent = ` --report ${shellWord(ownFile())}`;
for (const button of all(".copy")) button.addEventListener("click", () => copy(button));
