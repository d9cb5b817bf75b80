"use strict";
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const findings = all(".finding");
const filters = all(".filter");
const search = byId("search");
const comparison = byId("comparison");
const texts = new Map();
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const shown = () => findings.filter((finding) => !finding.hidden);
root.classList.add("js");

function textOf(finding) {
  if (!texts.has(finding)) texts.set(finding, finding.textContent.toLowerCase());
  return texts.get(finding);
}

function filter() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const groups = filters.filter(isPressed).map((button) => button.dataset.group);
  for (const finding of findings) {
    finding.hidden = !(
      (!groups.length || groups.includes(finding.parentElement.dataset.group)) &&
      (!comparison?.value || comparison.value === finding.dataset.comparison) &&
      terms.every((term) => textOf(finding).includes(term))
    );
  }
  for (const group of all(".group")) group.hidden = !group.querySelector(".finding:not([hidden])");
  const count = shown().length;
  byId("shown").textContent = count < findings.length ? `Showing ${count} of ${findings.length} findings.` : "";
}

function labelFoldAll() {
  byId("fold-all").textContent = findings.some((finding) => finding.open) ? "Collapse all" : "Expand all";
}

function foldAll() {
  const open = !findings.some((finding) => finding.open);
  for (const finding of findings) finding.open = open;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function goTo(finding) {
  finding?.querySelector("summary").focus({ preventScroll: true });
  finding?.scrollIntoView();
}

function step(by) {
  const list = shown();
  const at = list.indexOf(document.activeElement.closest(".finding"));
  goTo(list[at < 0 ? 0 : at + by]);
}

function followLink() {
  const finding = findings.find((each) => `#${each.id}` === location.hash);
  if (!finding) return;
  if (finding.hidden) {
    search.value = "";
    if (comparison) comparison.value = "";
    for (const button of filters) button.setAttribute("aria-pressed", false);
    filter();
  }
  finding.open = true;
  goTo(finding);
}

async function copy(command, button) {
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

for (const command of all(".command")) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", () => copy(command, button));
  command.after(button);
}

for (const button of all(".fold button")) {
  button.addEventListener("click", () => {
    const rows = button.closest("tbody").nextElementSibling;
    rows.hidden = !rows.hidden;
    button.setAttribute("aria-expanded", !rows.hidden);
  });
}

byId("theme").addEventListener("click", switchTheme);
const keys = new Map([["t", switchTheme]]);

if (search) {
  keys.set("/", () => search.focus()).set("j", () => step(1)).set("k", () => step(-1)).set("e", foldAll);
  search.addEventListener("input", filter);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    goTo(shown()[0]);
  });
  comparison?.addEventListener("change", filter);
  for (const button of filters) {
    button.addEventListener("click", () => {
      button.setAttribute("aria-pressed", !isPressed(button));
      filter();
    });
  }
  byId("fold-all").addEventListener("click", foldAll);
  document.addEventListener("toggle", labelFoldAll, true);
  addEventListener("hashchange", followLink);
  labelFoldAll();
  followLink();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (!keys.has(event.key)) return;
  event.preventDefault();
  keys.get(event.key)();
});
