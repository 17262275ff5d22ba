// The frame around the views: navigation, the keyboard and polling.

import { tell } from "./actions.js";
import { CallError, shared } from "./api.js";
import { byId, show } from "./dom.js";
import { model } from "./model.js";
import { onDecision, startOutbox } from "./outbox.js";
import { queue } from "./queue.js";
import { review, sendingExample } from "./review.js";
import { rules } from "./rules.js";
import { drawPulse, isOnShow, refreshSite } from "./site.js";
import { tidy } from "./tidy.js";
import { trial } from "./trial.js";

const POLL_MILLISECONDS = 1500;
const views = { review, tidy, try: trial, model, rules };
const names = Object.keys(views);
const viewName = () => names.find((name) => `#${name}` === location.hash) ?? "review";

let shown = null; // the name of a view, or of what stands in for one that cannot work yet
let hasStarted = false;

function showView() {
  const figures = shared.status?.sites[shared.site];
  const name = !figures ? "no-site" : views[viewName()].needsModel && !figures.model ? "no-model" : viewName();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${viewName()}` ? "page" : null;
  document.querySelector("nav").hidden = !figures;
  if (!figures) show(byId("first-question"), sendingExample());
  if (name === shown) return;
  shown = name;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${name}`;
  show(byId("view-name"), byId(`view-${name}`).ariaLabel);
  Object.assign(document.querySelector("main"), { scrollTop: 0 }).focus();
  views[name]?.enter?.();
}

async function refresh() {
  try {
    const exists = await refreshSite();
    if (exists && !hasStarted) startOutbox();
    hasStarted ||= exists;
    showView();
    if (exists) await Promise.all([shown !== "review" && queue.refresh(), views[shown]?.refresh()]);
    byId("outage").hidden = true;
  } catch (error) {
    if (!(error instanceof CallError)) reportError(error);
    show(byId("outage"), `This page may be out of date, because ${error.message}. Trying again…`);
    byId("outage").hidden = false;
  }
  drawPulse(byId("outage").hidden);
}

async function poll() {
  if (!document.hidden && isOnShow()) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

function turnView(by) {
  location.hash = names.at((names.indexOf(viewName()) + by) % names.length);
}

const keys = {
  "?": () => byId("keys").showModal(),
  "[": () => turnView(-1),
  "]": () => turnView(1),
  s: () => !byId("site").hidden && byId("site").showPicker(),
};

/** Whether a key is a shortcut, rather than text or the press of a focused button. */
function isShortcut(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.isComposing || byId("keys").open || !isOnShow()) return false;
  if (key === "Enter") return event.ctrlKey || event.metaKey || !target.matches("a, select, button, summary");
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return !modified && !target.matches("input, textarea, select") && !(event.repeat && /^(u|Backspace)$/i.test(key));
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && !event.target.matches("textarea")) return event.preventDefault();
  if (event.key === "Escape" && !event.defaultPrevented) event.target.blur();
  const action = { ...keys, ...views[shown]?.keys }[event.key.toLowerCase()];
  if (action && isShortcut(event)) {
    event.preventDefault();
    action();
  }
});

byId("show-keys").addEventListener("click", keys["?"]);
onDecision(() => drawPulse(byId("outage").hidden));
addEventListener("hashchange", () => {
  if (shown) showView();
  refresh();
});
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof CallError)) return;
  event.preventDefault();
  tell(`That did not work, because ${event.reason.message}.`, { problem: true });
});

poll();
