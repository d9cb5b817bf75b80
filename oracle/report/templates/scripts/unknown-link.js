// Says so where the address names a finding that the page does not have.
function checkLink() {
  const notice = byId("unknown-link");
  notice.hidden = !location.hash || findings.some((finding) => `#${finding.id}` === location.hash);
  notice.querySelector("code").textContent = location.hash.slice(1, 100);
  if (!notice.hidden) notice.scrollIntoView({ block: "center" });
}

addEventListener("hashchange", checkLink);
checkLink();
