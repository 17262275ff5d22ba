// The tags that the moderator has chosen for the open question. Each question keeps its own.

import { complete, tagsIn } from "./completion.js";
import { byId, element, nothing, show } from "./dom.js";
import { light, suggestionRows } from "./evidence.js";
import { tabSlot } from "./memory.js";
import { hasTag, toggled, union } from "./tags.js";

const KEPT_DRAFTS = 100;
const input = byId("add-tag");
const drafts = tabSlot("drafts", []); // each has a question's `id`, its `tags`, and the text `typed`

let question = null;
let chosen = [];
let isTouched = false;
let isLocked = false;
let hasNewChoice = false; // since the question was last drawn or sent

const suggestions = () => question?.suggestions ?? [];
const point = (tag) => light(byId("question"), suggestions(), chosen, tag);
const draftOf = (id) => drafts.get().find((draft) => draft.id === id);

/** The tags that a question has on its site, as far as tagloop knows. */
export const tagsOnSite = (question) => question.present_tags ?? question.confirmed_tags ?? [];

export function setDraft(id, draft) {
  const others = drafts.get().filter((each) => each.id !== id);
  drafts.set(draft ? [...others.slice(1 - KEPT_DRAFTS), { id, typed: "", ...draft }] : others);
}

function touch() {
  isTouched = hasNewChoice = true;
  setDraft(question.id, { tags: chosen, typed: input.value, shown: tagsOnSite(question) });
}

function draw() {
  const rows = suggestionRows(suggestions(), chosen, { point, toggle });
  const none = question.model === null ? "No model yet. Your first confirmation starts one." : "Nothing to suggest.";
  show(byId("suggestions"), rows.length ? rows : nothing(question.error ?? none));
  // The second click of a double click would land on the next chip.
  const chip = (tag) =>
    element("button", { class: "chip", "aria-label": `Remove ${tag}`, onclick: ({ detail }) => detail < 2 && toggle(tag) }, tag);
  show(byId("chosen"), chosen.map(chip));
  point(null);
}

function choose(tags) {
  if (!question || isLocked) return;
  chosen = tags;
  touch();
  draw();
}

function toggle(tag) {
  if (tag) choose(toggled(chosen, tag));
}

function addTyped() {
  const typed = tagsIn(input.value);
  if (isLocked || !typed.length) return;
  input.value = "";
  choose(union(chosen, typed));
}

/** A draft follows the site: a tag that has been put on there since is not taken off unawares. */
function follow(draft) {
  const [before, now] = [draft.shown ?? tagsOnSite(question), tagsOnSite(question)];
  if (question.state !== "open") return draft.tags;
  const stayed = draft.tags.filter((tag) => hasTag(now, tag) || !hasTag(before, tag));
  return union(stayed, now.filter((tag) => !hasTag(before, tag)));
}

export const choice = {
  /** Starts from the question's draft, or else from its tags on the site and the model's. */
  open(opened) {
    if (opened?.id !== question?.id) {
      isTouched = false;
      input.value = draftOf(opened?.id)?.typed ?? "";
    }
    [question, hasNewChoice] = [opened, false];
    if (!question) return;
    const draft = draftOf(question.id);
    if (draft) chosen = follow(draft);
    else chosen = union(question.state === "open" ? tagsOnSite(question) : [], question.tags ?? []);
    draw();
  },
  /** The chosen tags, with any that are typed but not yet added. They are kept as the draft. */
  read() {
    addTyped();
    touch();
    hasNewChoice = false;
    return chosen;
  },
  lock(locked) {
    isLocked = input.readOnly = locked;
  },
  isInUse: () => isTouched || document.activeElement === input,
  hasNewChoice: () => hasNewChoice,
  toggleSuggestion: (index) => toggle(suggestions()[index]?.tag),
  removeLast: () => toggle(chosen.at(-1)),
};

// A click leaves the focus where it is, so that Enter still confirms.
for (const id of ["suggestions", "chosen"]) byId(id).addEventListener("mousedown", (event) => event.preventDefault());

complete(input, { taken: () => chosen, picked: addTyped, isList: true });
input.addEventListener("input", () => question && touch());
input.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing) return;
  if (event.key === "Enter" && input.value.trim() && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    addTyped();
  }
});
