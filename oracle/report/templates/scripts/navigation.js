// Moving between findings: by key, by link, and by the browser's history.
const toolbar = document.querySelector(".toolbar");
const linked = () => findings.find((finding) => `#${finding.id}` === location.hash);

function goTo(finding) {
  finding?.querySelector("summary").focus({ preventScroll: true });
  finding?.scrollIntoView();
}

function step(by) {
  const list = shown();
  const at = list.indexOf(document.activeElement.closest(".finding") ?? linked());
  goTo(list[at < 0 ? 0 : at + by]);
}

// Only an entry of the history that was visited before has a filter. A new link must show its finding.
function arrive() {
  const earlier = history.state;
  const finding = linked();
  setFilter(earlier ?? chosenFilter());
  if (finding?.hidden && !earlier) setFilter(NO_FILTER);
  if (!finding) return;
  finding.open = true;
  goTo(finding);
}

// The toolbar wraps onto more lines in a narrow window, and must not cover what was scrolled to.
function makeRoomForToolbar() {
  root.style.setProperty("--toolbar", `${toolbar.offsetHeight}px`);
}

search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  goTo(shown()[0]);
});
keys.set("j", () => step(1)).set("k", () => step(-1));
new ResizeObserver(makeRoomForToolbar).observe(toolbar);
addEventListener("hashchange", arrive);
makeRoomForToolbar();
arrive();
