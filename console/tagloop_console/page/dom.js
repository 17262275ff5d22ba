// Strings only ever become text nodes here, so nothing a user wrote can become markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const decimal = (value) => value?.toFixed(2) ?? "–";
export const whole = (value) => value?.toLocaleString("en") ?? "–";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const element = (name, attributes = {}, ...children) =>
  fill(document.createElement(name), attributes, children);

export const shape = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

export const nothing = (text, name = "p") => element(name, { class: "nothing" }, text);

export function table(headings, rows) {
  const row = (cell) => (values) => element("tr", {}, values.map((value) => element(cell, {}, value)));
  return element("table", {}, row("th")(headings), rows.map(row("td")));
}

/** Replaces a node's content if it differs, and keeps the keyboard's place in it. */
export function show(parent, ...children) {
  const fresh = element("div", {}, ...children);
  const same = (node, index) => node.isEqualNode(parent.childNodes[index]);
  if (fresh.childNodes.length === parent.childNodes.length && [...fresh.childNodes].every(same)) return;
  const focused = [...parent.querySelectorAll("button")].indexOf(document.activeElement);
  parent.replaceChildren(...fresh.childNodes);
  const buttons = parent.querySelectorAll("button");
  if (focused >= 0) buttons[Math.min(focused, buttons.length - 1)]?.focus();
}

let toastTimer;

export function toast(message, { action, problem = false } = {}) {
  byId("toast").className = problem ? "problem" : "";
  show(byId("toast"), element("span", {}, message), action);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(byId("toast")), 7000);
}
