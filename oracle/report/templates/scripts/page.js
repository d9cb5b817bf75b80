// What the other scripts share. They all run as one script, in the order that html.py lists.
"use strict";
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const findings = all(".finding");
const shown = () => findings.filter((finding) => !finding.hidden);
const keys = new Map();
root.classList.add("js");

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (!keys.has(event.key)) return;
  event.preventDefault();
  keys.get(event.key)();
});
