// Tag rules: a card for each kind, with a form to make a rule and a list to take one away.

import { actInTurn, actionButton, change, tell } from "./actions.js";
import { get, newestOnly } from "./api.js";
import { complete } from "./completion.js";
import { byId, element, nothing, show, whole } from "./dom.js";
import { tagKey } from "./tags.js";

const SHOWN = 100; // A site can load tens of thousands, and typing in the form narrows the list.

// Each kind has the name of its list, the actions that make and undo a rule, and their verbs.
// `second` is the field of a rule that is more than a tag.
const KINDS = [
  { list: "blocked", make: "block", undo: "unblock", verbs: ["Block", "Unblock"], heading: "Blocked", about: "Never suggested. What was learned is kept." },
  { list: "synonyms", make: "add_synonym", undo: "remove_synonym", verbs: ["Merge", "Separate"], second: "target", heading: "Synonyms", about: "Merges or renames: the first tag counts as the second." },
  { list: "ignored", make: "ignore", undo: "unignore", verbs: ["Ignore", "Stop ignoring"], heading: "Ignored", about: "Never learned, suggested or scored, like needs-triage." },
  { list: "manual", make: "manual", undo: "unmanual", verbs: ["Keep manual", "Release"], heading: "Manual", about: "Suggested, but never applied without a person." },
  { list: "groups", make: "group", undo: "ungroup", verbs: ["Group", "Ungroup"], second: "kind", heading: "Groups", about: "A question gets one of the tags that match, like P-*." },
  { list: "declared", make: "declare", undo: "undeclare", verbs: ["Declare", "Remove"], heading: "Declared", about: "Not used yet, but suggested when a question names it." },
];

const newest = newestOnly();
let current = null;

const ruleText = ({ tag, target, kind }) => [tag, target && `→ ${target}`, kind && `(${kind.replaceAll("-", " ")})`].filter(Boolean).join(" ");

/** Makes a rule or takes it away, and offers the reverse. Returns whether it is saved. */
export async function changeRule(list, rule, { removes = false, then = () => {} } = {}) {
  const kind = KINDS.find((each) => each.list === list);
  const fields = removes ? { action: kind.undo, tag: rule.tag } : { action: kind.make, ...rule };
  const what = `${kind.verbs[Number(removes)]} ${ruleText(rule)}`;
  const answer = await change("rules", fields, what);
  if (!answer) return false;
  await newest(answer, draw);
  const undo = () => changeRule(list, rule, { removes: !removes, then });
  const warnings = answer.warnings.map((warning) => `Warning: ${warning}`);
  tell([`Saved: ${what}`, answer.effect, ...warnings].map(sentence).join(" "), { undo, problem: warnings.length > 0 });
  await then();
  return true;
}

const sentence = (text) => (text.endsWith(".") ? text : `${text}.`);

function drawList({ list, verbs, second }) {
  const rules = second
    ? Object.entries(current[list]).map(([tag, value]) => ({ tag, [second]: value }))
    : current[list].map((tag) => ({ tag }));
  const typed = tagKey(byId(list).previousElementSibling.elements.tag.value);
  const matches = rules.length > SHOWN ? rules.filter((rule) => tagKey(ruleText(rule)).includes(typed)) : rules;
  const remove = (rule) => actionButton(verbs[1], `${verbs[1]} ${rule.tag}`, () => changeRule(list, rule, { removes: true }), "quiet");
  show(
    byId(list),
    matches.slice(0, SHOWN).map((rule) => element("li", {}, ruleText(rule), remove(rule))),
    matches.length > SHOWN && nothing(`${whole(matches.length - SHOWN)} more. Type to narrow the list.`, "li"),
    !rules.length && nothing("None yet. Add one above.", "li"),
  );
}

function draw(rules) {
  current = rules;
  KINDS.forEach(drawList);
}

function tagInput(name, label, placeholder) {
  const input = element("input", { name, "aria-label": label, placeholder, required: "" });
  const box = element("span", { class: "completing" }, input);
  complete(input);
  return box;
}

function card(kind) {
  const { list, verbs, second, heading, about } = kind;
  const option = (value) => element("option", { value }, value.replaceAll("-", " "));
  const takesPattern = !["synonyms", "declared"].includes(list);
  const form = element(
    "form",
    { oninput: () => current && drawList(kind) },
    tagInput("tag", `Tag to ${verbs[0].toLowerCase()}`, takesPattern ? "Tag or pattern" : "Tag"),
    second === "target" && tagInput("target", "Merge into", "Into"),
    second === "kind" && element("select", { name: "kind", "aria-label": "How many" }, ["exactly-one", "at-most-one"].map(option)),
    element("button", { class: "action" }, verbs[0]),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // After a double press, the second finds the form empty.
    actInTurn(async () => form.checkValidity() && (await changeRule(list, Object.fromEntries(new FormData(form)))) && form.reset());
  });
  const lead = [element("h2", {}, heading), element("p", { class: "muted" }, about)];
  return element("div", { class: "card" }, lead, form, element("ul", { id: list, class: "rows" }));
}

show(byId("rule-cards"), KINDS.map(card));

export const rules = { refresh: () => newest(get("rules"), draw) };
