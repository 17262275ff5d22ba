// The frame around the views: navigation, the site, the keyboard and polling.

import { CallError, get, shared } from "./api.js";
import { byId, element, show, toast, whole } from "./dom.js";
import { model } from "./model.js";
import { review } from "./review.js";
import { rules } from "./rules.js";
import { trial } from "./trial.js";

const POLL_MILLISECONDS = 1500;
const views = { review, try: trial, model, rules };
const names = Object.keys(views);
const viewName = () => names.find((name) => `#${name}` === location.hash) ?? "review";

function useSite(site) {
  if (site === shared.site) return;
  shared.site = site;
  review.reset();
  document.title = site === null ? "tagloop" : `${site} · tagloop`;
}

async function refreshHeader() {
  const { sites, needs_token: needsToken } = await get("sites");
  const wanted = [shared.site, new URLSearchParams(location.search).get("site"), sites[0]];
  useSite(wanted.find((site) => sites.includes(site)) ?? null);
  show(byId("site"), sites.map((site) => element("option", { value: site }, site)));
  Object.assign(byId("site"), { value: shared.site, hidden: !sites.length });
  const status = await get("status", shared.site === null ? {} : { site: shared.site });
  Object.assign(shared, { status, needsToken });
  const { lag } = status;
  byId("pulse").classList.toggle("behind", lag > 0);
  show(byId("pulse"), lag > 0 ? `${whole(lag)} behind` : "Up to date");
}

async function refresh() {
  try {
    await refreshHeader();
    await Promise.all([...new Set([review, views[viewName()]])].map((view) => view.refresh()));
    byId("outage").hidden = true;
  } catch (error) {
    if (!(error instanceof CallError)) reportError(error);
    show(byId("outage"), `${error.message} Trying again…`);
    show(byId("pulse"));
    byId("outage").hidden = false;
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

function showView() {
  for (const name of names) byId(`view-${name}`).hidden = name !== viewName();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${viewName()}` ? "page" : null;
    if (link === document.activeElement) link.blur();
  }
  views[viewName()].enter?.();
}

function turnView(by) {
  location.hash = names.at((names.indexOf(viewName()) + by) % names.length);
}

const keys = {
  "?": () => byId("keys").showModal(),
  "[": () => turnView(-1),
  "]": () => turnView(1),
  s: () => shared.site !== null && byId("site").showPicker(),
};

/** Whether a key is a shortcut, rather than text or the press of a focused button. */
function isShortcut(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.isComposing || byId("keys").open) return false;
  if (key === "Enter") {
    const pressesControl = target.matches("a, select, button");
    return !event.repeat && (event.ctrlKey || event.metaKey || !pressesControl);
  }
  const modified = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  return !modified && !target.matches("input, textarea, select");
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.defaultPrevented) event.target.blur();
  const action = { ...keys, ...views[viewName()].keys }[event.key.toLowerCase()];
  if (action && isShortcut(event)) {
    event.preventDefault();
    action();
  }
});

byId("show-keys").addEventListener("click", keys["?"]);
byId("site").addEventListener("change", ({ target }) => {
  target.blur();
  useSite(target.value);
  history.replaceState(null, "", `?${new URLSearchParams({ site: target.value })}${location.hash}`);
  refresh();
});
addEventListener("hashchange", () => {
  showView();
  refresh();
});
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof CallError)) return;
  event.preventDefault();
  toast(event.reason.message, { problem: true });
});

showView();
poll();
