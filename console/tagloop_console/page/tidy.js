// The Tidy view: an audit's findings, each to accept or dismiss.

import { act, actionButton, change, tell } from "./actions.js";
import { get, newestOnly, post, shared } from "./api.js";
import { byId, element, listed, muted, nothing, quoted, show, when, whole } from "./dom.js";
import { onDecision, submit, unsettled } from "./outbox.js";
import { link, prose } from "./prose.js";
import { changeRule } from "./rules.js";
import { hasTag, toggled, union, without } from "./tags.js";

const MIN_QUESTIONS = 50;
const newest = newestOnly();
const choices = new Map(); // by a finding's key, the tags that the moderator has chosen instead
const bodies = new Map(); // by a question's revision, those that the moderator has opened
let latest = null;

const refresh = () => newest(get("audit"), draw);
const tag = (name) => element("span", { class: "tag" }, name);

async function setDismissed(key, what, isDismissed) {
  const doing = `${isDismissed ? "Dismiss" : "Bring back"} ${what}`;
  if (!(await change("audit/actions", { action: isDismissed ? "dismiss" : "restore", key }, doing))) return;
  tell(`Saved: ${doing}.`, { undo: () => setDismissed(key, what, !isDismissed) });
  await refresh();
}

function finding({ key }, what, content, ...buttons) {
  const dismiss = actionButton("Dismiss", `Dismiss ${what}`, () => setDismissed(key, what, true), "quiet");
  return element("li", { "data-key": key }, element("div", {}, content), element("div", { class: "buttons" }, buttons, dismiss));
}

async function toggleBody({ id, revision }) {
  if (!bodies.delete(revision)) bodies.set(revision, (await post("review/open", { ids: [id] })).question);
  draw(latest);
}

function mistagged(found) {
  const { key, id, title, tags, suggested, revision } = found;
  const shown = found.present_tags ?? tags;
  const chosen = choices.get(key) ?? union(suggested, without(shown, tags));
  const option = (name) => {
    const onclick = () => choices.set(key, toggled(chosen, name)) && draw(latest);
    return element("button", { class: "option", "aria-pressed": hasTag(chosen, name), onclick }, name);
  };
  const body = bodies.get(revision);
  const content = [
    element("button", { class: "title", dir: "auto", "data-revision": revision, "aria-expanded": Boolean(body), onclick: () => toggleBody(found) }, title),
    body && element("div", { class: "prose", dir: "auto" }, prose(body), body.url && link(body.url, null, "Open on the site")),
    element("p", {}, muted("Has "), union(tags, shown).map(tag)),
    element("p", {}, muted("Give it "), union(suggested, tags, shown).map(option)),
  ];
  const accept = () => submit({ action: "confirm", id, title, tags: chosen, revision, shown });
  const isPending = unsettled().some((each) => each.id === id);
  const button = isPending ? muted("Saving…") : chosen.length > 0 && actionButton("Accept", `Accept ${listed(chosen)} for ${quoted(title)}`, accept);
  return finding(found, `the finding on ${quoted(title)}`, content, button);
}

const ruleButton = (text, label, list, rule) => actionButton(text, label, () => changeRule(list, rule, { then: refresh }));
const merge = (tag, target) => ruleButton(`Merge into ${target}`, `Merge into ${target}: ${tag}`, "synonyms", { tag, target });

function synonyms(found) {
  const { tags: [commoner, rarer], questions, examples } = found;
  const content = [
    element("p", {}, tag(commoner), muted(`${whole(questions[0])} questions, and `), tag(rarer), muted(`${whole(questions[1])} questions`)),
    examples.map((example) => element("p", { class: "example muted", dir: "auto" }, element("b", {}, `${example.tag}: `), example.title)),
  ].flat();
  return finding(found, `the pair ${commoner} and ${rarer}`, content, merge(rarer, commoner), merge(commoner, rarer));
}

function faded(found) {
  const { tag: name, questions, questions_since: since, replaced_by: successors } = found;
  const content = [
    element("p", {}, tag(name), muted(`${whole(questions)} questions, but next to none of the last ${whole(since)}`)),
    element("p", {}, successors.length ? [muted("Such questions now get "), ...successors.map(tag)] : muted("No one tag has taken its place.")),
  ];
  const block = ruleButton("Block", `Block ${name}`, "blocked", { tag: name });
  return finding(found, `the faded tag ${name}`, content, ...successors.map((target) => merge(name, target)), block);
}

function summary({ state, report }, confirmed) {
  if (state === "running") return "Auditing. This takes a few seconds for every ten thousand questions.";
  if (state === "failed") return "The audit failed. The console's log says why.";
  if (confirmed < MIN_QUESTIONS) return `An audit needs ${MIN_QUESTIONS} confirmed questions. Confirm more in Review, or import a history.`;
  if (report) return `${whole(report.questions)} confirmed questions were audited on ${when(report.audited_at)}.`;
  return "An audit finds mistagged questions, tags that mean the same, and tags that have faded. It changes nothing.";
}

function draw(answer) {
  latest = answer;
  const { confirmed } = shared.status.sites[shared.site];
  show(byId("audited"), summary(answer, confirmed));
  show(byId("audit"), answer.report ? "Audit again" : "Run an audit");
  byId("audit").hidden = answer.state === "running" || confirmed < MIN_QUESTIONS;
  byId("findings").hidden = !(answer.report?.questions >= MIN_QUESTIONS);
  for (const [kind, row] of Object.entries({ mistagged, synonyms, faded })) {
    const rows = answer.report?.[kind].map(row) ?? [];
    show(byId(`found-${kind}`), rows.length ? rows : nothing("None. Audit again when the site has grown.", "li"));
  }
}

async function start() {
  if (await change("audit/actions", { action: "start" }, "Start an audit")) tell(`Started an audit of ${shared.site}.`);
  await refresh();
}

byId("audit").addEventListener("click", () => act(start));
onDecision(({ state }) => {
  if (byId("view-tidy").hidden || !latest) return;
  return state === "stored" || state === "refused" ? refresh() : draw(latest);
});

export const tidy = { refresh, needsModel: true };
