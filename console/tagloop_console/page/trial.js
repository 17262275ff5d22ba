// The box to try a question.

import { newestOnly, post } from "./api.js";
import { byId, element, nothing, show } from "./dom.js";
import { light, marker, suggestionRows } from "./evidence.js";
import { drawSimilar } from "./similar.js";

const form = byId("try");
const newest = newestOnly();

function showNothing(text) {
  show(byId("try-suggestions"), nothing(text));
  show(byId("try-evidence"));
  drawSimilar(byId("try-similar"));
}

function draw({ title, body }, { tags, suggestions, similar, error }) {
  if (error) return showNothing(error);
  if (!suggestions.length) return showNothing("Nothing to suggest for these words.");
  const mark = marker(suggestions);
  const point = (tag) => light(byId("try-evidence"), suggestions, tags, tag);
  byId("try-suggestions").replaceChildren(...suggestionRows(suggestions, tags, { point }));
  show(byId("try-evidence"), element("p", {}, element("strong", {}, mark(title))), element("p", {}, mark(body)));
  drawSimilar(byId("try-similar"), similar);
  point(null);
}

function refresh() {
  const text = Object.fromEntries(new FormData(form));
  if (!(text.title + text.body).trim()) return newest(null, () => showNothing("Type a title to see its tags."));
  return newest(post("suggest?explain=true", text), (prediction) => draw(text, prediction));
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());

export const trial = { refresh, needsModel: true, enter: () => form.elements.title.focus() };
