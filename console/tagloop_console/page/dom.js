// Strings only ever become text nodes here, so nothing a user wrote can become markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const decimal = (value) => value?.toFixed(2) ?? "–";
export const whole = (value) => value?.toLocaleString("en") ?? "–";
export const listed = (tags) => tags.join(", ") || "no tags";
export const quoted = (title) => `“${title.length > 48 ? `${title.slice(0, 47).trimEnd()}…` : title}”`;
export const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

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

export const muted = (...children) => element("span", { class: "muted" }, ...children);
export const nothing = (text, name = "p") => element(name, { class: "nothing" }, text);

/** On a phone, a table of the class `stacks` shows each cell under its column's heading. */
export function table(headings, rows, attributes = {}) {
  const cell = (value, column) => element("td", { "data-heading": headings[column] }, value);
  return element(
    "table",
    attributes,
    element("thead", {}, element("tr", {}, headings.map((heading) => element("th", {}, heading)))),
    element("tbody", {}, rows.map((values) => element("tr", {}, values.map(cell)))),
  );
}

/**
 * Replaces a node's content if it differs, and keeps the keyboard's place in it.
 * Equal nodes keep their old listeners, so all that a listener acts on must show in its node.
 */
export function show(parent, ...children) {
  const fresh = element("div", {}, ...children);
  const same = (node, index) => node.isEqualNode(parent.childNodes[index]);
  if (fresh.childNodes.length === parent.childNodes.length && [...fresh.childNodes].every(same)) return;
  const focused = [...parent.querySelectorAll("button")].indexOf(document.activeElement);
  parent.replaceChildren(...fresh.childNodes);
  const buttons = parent.querySelectorAll("button");
  if (focused >= 0) buttons[Math.min(focused, buttons.length - 1)]?.focus();
}
