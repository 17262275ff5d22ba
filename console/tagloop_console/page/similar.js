// The confirmed questions that mean most nearly the same, on a site that has an encoder.

import { element, muted, percent, show } from "./dom.js";
import { link } from "./prose.js";

function row({ id, title, tags, url, similarity }) {
  const name = title || `Question ${id}`;
  return element(
    "li",
    {},
    element("span", { dir: "auto" }, url ? link(url, null, name) : name, " ", muted(`${percent(similarity)} alike`)),
    element("span", {}, ...tags.map((tag) => element("span", { class: "tag" }, tag))),
  );
}

export function drawSimilar(container, similar = []) {
  container.hidden = !similar.length;
  show(container, element("h2", { class: "label" }, "Similar questions"), element("ol", { class: "rows" }, ...similar.map(row)));
}
