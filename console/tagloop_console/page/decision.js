// The open question, and the tags that the moderator has chosen for it so far.

import { complete, normalized } from "./completion.js";
import { byId, element, nothing, show } from "./dom.js";
import { light, marker, prose, suggestionRows } from "./evidence.js";

const input = byId("add-tag");
let question = null;
let chosen = [];
let edited = false;

const point = (tag) => question && light(byId("question"), question.suggestions, chosen, tag);

function drawChoice() {
  const rows = suggestionRows(question.suggestions, chosen, { point, toggle });
  const none = question.model ? "Nothing to suggest for these words." : "No model yet. Your first confirmation starts one.";
  show(byId("suggestions"), rows.length ? rows : nothing(none));
  const chip = (tag) =>
    element("button", { class: "chip", "aria-label": `Remove ${tag}`, onclick: () => toggle(tag) }, tag);
  show(byId("chosen"), chosen.map(chip));
  point(null);
}

function toggle(tag) {
  if (!question || !tag) return;
  chosen = chosen.includes(tag) ? chosen.filter((other) => other !== tag) : [...chosen, tag];
  edited = true;
  drawChoice();
}

function addTyped() {
  const tag = normalized(input.value);
  input.value = "";
  if (!chosen.includes(tag)) toggle(tag);
}

export const decision = {
  /** Shows a question with the model's tags chosen, or with `tags` from before an undo. */
  open(opened, tags) {
    question = opened;
    chosen = tags ?? question.tags;
    edited = Boolean(tags);
    const mark = marker(question.suggestions);
    show(byId("question-id"), `Question ${question.id}`);
    show(byId("title"), mark(question.title || "(no title)"));
    show(byId("body"), prose(question.body, mark), question.truncated && nothing("The rest is not shown."));
    byId("question").scrollTop = 0;
    drawChoice();
  },
  close() {
    question = null;
    input.value = "";
  },
  /** The question and its tags, including one that is typed but not yet added. */
  read() {
    addTyped();
    return { question, tags: chosen };
  },
  isOpen: () => question !== null,
  /** Whether a first model's suggestions can replace none without disturbing anyone. */
  awaitsModel: () => question && !question.model && !edited && document.activeElement !== input,
  toggleSuggestion: (index) => toggle(question?.suggestions[index]?.tag),
  removeLast: () => toggle(chosen.at(-1)),
};

// A click leaves the focus where it is, so that Enter still confirms.
for (const id of ["suggestions", "chosen"]) byId(id).addEventListener("mousedown", (event) => event.preventDefault());

complete(input, { taken: () => chosen, picked: addTyped });
input.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing) return;
  if (event.key === "Enter" && input.value.trim() && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    addTyped();
  } else if (event.key === "Backspace" && !input.value && !event.repeat) {
    decision.removeLast();
  }
});
