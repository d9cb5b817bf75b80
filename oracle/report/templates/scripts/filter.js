// The search box, the severities and the comparison. The filter is kept in the history, so that Back restores it.
const NO_FILTER = { text: "", groups: [], comparison: "" };
const search = byId("search");
const comparison = byId("comparison");
const groupButtons = all(".filter");
const searchedTexts = new Map();
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

// What came from the run is marked as data. The page's own labels are the same in every finding.
function searchedText(finding) {
  if (!searchedTexts.has(finding)) {
    const parts = all(".data", finding).map((part) => part.cloneNode(true));
    for (const part of parts) {
      for (const label of all(".label, .gap, .fold, .n", part)) label.replaceWith("\n");
      for (const cell of all("td, th, li, dt, dd", part)) cell.append("\n");
    }
    searchedTexts.set(finding, parts.map((part) => part.textContent.toLowerCase()).join("\n"));
  }
  return searchedTexts.get(finding);
}

function chosenFilter() {
  const groups = groupButtons.filter(isPressed).map((button) => button.dataset.group);
  return { text: search.value, groups, comparison: comparison?.value ?? "" };
}

function setFilter(filter) {
  search.value = filter.text;
  if (comparison) comparison.value = filter.comparison;
  for (const button of groupButtons) button.setAttribute("aria-pressed", filter.groups.includes(button.dataset.group));
  applyFilter();
}

function applyFilter() {
  const filter = chosenFilter();
  const terms = filter.text.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (finding) =>
    (!filter.comparison || filter.comparison === finding.dataset.comparison) &&
    terms.every((term) => searchedText(finding).includes(term));
  for (const group of all(".group")) {
    const { group: name, total } = group.dataset;
    const chosen = !filter.groups.length || filter.groups.includes(name);
    const members = all(".finding", group);
    const matching = new Set(members.filter(matches));
    for (const finding of members) finding.hidden = !(chosen && matching.has(finding));
    group.hidden = !(chosen && matching.size);
    // The total also counts the findings that did not fit on the page, which no filter can look at.
    const count = terms.length || filter.comparison ? matching.size : Number(total);
    for (const label of all(`[data-group="${name}"] .total`)) label.textContent = count.toLocaleString("en");
  }
  const count = shown().length;
  byId("shown").textContent = count < findings.length ? `Showing ${count} of ${findings.length} findings.` : "";
  history.replaceState(filter, "");
}

search.addEventListener("input", applyFilter);
comparison?.addEventListener("change", applyFilter);
for (const button of groupButtons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    applyFilter();
  });
}
keys.set("/", () => search.focus());
