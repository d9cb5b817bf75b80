// Light or dark: as the system is, until the reader chooses.
const THEME = "oracle-theme";

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame has no storage, so the choice lasts only as long as the page.
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME, root.dataset.theme));
}

withStorage((storage) => {
  if (storage.getItem(THEME)) root.dataset.theme = storage.getItem(THEME);
});
byId("theme").addEventListener("click", switchTheme);
keys.set("t", switchTheme);
