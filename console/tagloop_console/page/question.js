// Drawing the open question, and what has become of it.

import { tagsOnSite } from "./choice.js";
import { byId, element, listed, nothing, show } from "./dom.js";
import { marker } from "./evidence.js";
import { link, prose } from "./prose.js";
import { drawSimilar } from "./similar.js";

/** What has happened to a question that is no longer open. */
export function fate({ state, by, confirmed_tags: tags }) {
  if (state === "confirmed") return `has been confirmed ${by ? `by ${by}` : "elsewhere"} as ${listed(tags)}`;
  return state === "deleted" ? "has been deleted" : "is no longer stored";
}

export function drawText(question) {
  const mark = marker(question.suggestions ?? []);
  const name = `Question ${question.id}`;
  show(byId("question-id"), question.url ? link(question.url, null, name) : name);
  show(byId("title"), mark(question.title || "(no title)"));
  byId("body").replaceChildren(...prose(question, mark), question.truncated ? nothing("The rest is not shown.") : "");
  drawSimilar(byId("similar"), question.similar);
}

export function drawTagsOnSite(question) {
  const tags = question.present_tags ?? (question.state === "open" ? tagsOnSite(question) : []);
  byId("present").hidden = !tags.length;
  show(byId("present"), "On the site now: ", tags.map((tag) => element("span", { class: "tag" }, tag)));
}
