// The box to try a question.

import { post, shared } from "./api.js";
import { byId, element, nothing, show } from "./dom.js";
import { light, marker, prose, suggestionRows } from "./evidence.js";

const form = byId("try");
let latest = 0;

function showNothing(text) {
  show(byId("try-suggestions"), nothing(text));
  show(byId("try-evidence"));
}

async function refresh() {
  const { title, body } = Object.fromEntries(new FormData(form));
  const turn = ++latest;
  if (!(title + body).trim()) return showNothing("Type a title to see its tags.");
  const { model, tags, suggestions } = await post("suggest?explain=true", { site: shared.site, title, body });
  if (turn !== latest) return;
  if (!model) return showNothing("No model yet. Confirm a question or import a history first.");
  if (!suggestions.length) return showNothing("Nothing to suggest for these words.");
  const mark = marker(suggestions);
  const point = (tag) => light(byId("try-evidence"), suggestions, tags, tag);
  byId("try-suggestions").replaceChildren(...suggestionRows(suggestions, tags, { point }));
  show(byId("try-evidence"), element("p", {}, element("strong", {}, mark(title))), prose(body, mark));
  point(null);
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());

export const trial = { refresh, enter: () => form.elements.title.focus() };
