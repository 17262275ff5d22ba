// The moderator's recent decisions: what became of each, and undoing them.

import { actInTurn, actionButton, tell } from "./actions.js";
import { get, newestOnly } from "./api.js";
import { byId, element, listed, muted, nothing, quoted, show } from "./dom.js";
import { browser, tabSlot } from "./memory.js";
import { onDecision, submit, unsettled } from "./outbox.js";

const STATES = { saving: "Saving…", unknown: "Not known to be saved" };

// What the key U goes back through: only this tab's decisions, whoever shares the list.
const made = tabSlot("made", []);
const newest = newestOnly();
let stored = [];

const undo = ({ key, id, title, tags }) => submit({ action: "undo", undoes: key, id, title, tags });

function row({ title, tags, id }, ...end) {
  const about = [element("span", { class: "title", dir: "auto" }, title ?? `Question ${id}`), muted(listed(tags))];
  return element("li", {}, element("div", {}, about), end);
}

function storedRow(decision) {
  const { key, id, no_undo: reason, undone_by: isUndone } = decision;
  const title = decision.title ?? `Question ${id}`;
  const pending = unsettled().find(({ undoes }) => undoes === key);
  if (pending) return row(decision, muted(STATES[pending.state]));
  if (reason) return row(decision, element("span", { class: "muted", title: reason }, isUndone ? "Undone" : "Changed since"));
  const button = actionButton("Undo", `Undo ${quoted(title)}`, () => undo({ ...decision, title }));
  button.dataset.key = key;
  return row(decision, button);
}

function draw() {
  const pending = unsettled().filter(({ action, key }) => action === "confirm" && !stored.some((each) => each.key === key));
  const rows = [...pending.toReversed().map((each) => row(each, muted(STATES[each.state]))), ...stored.map(storedRow)];
  show(byId("decisions"), rows.length ? rows : nothing("What you confirm is listed here, each with its undo.", "li"));
}

function refresh() {
  return newest(get("review/recent", { browser }), ({ decisions }) => {
    stored = decisions;
    draw();
  });
}

function report(decision, error) {
  const { action, state, tags, title } = decision;
  const what = `${action === "undo" ? "undoing " : ""}${listed(tags)} for ${quoted(title)}`;
  if (state === "saving") tell(`Saving: ${what}.`);
  if (state === "unknown") tell(`Not known to be saved: ${what}, because ${error.message}. Trying again…`, { problem: true });
  if (state === "refused") tell(`Not saved: ${what}, because ${error.message}.`, { problem: true });
  if (state === "stored" && action === "undo") tell(`Undone: ${listed(tags)} for ${quoted(title)}.`);
  if (state === "stored" && action === "confirm") tell(`Confirmed ${what}.`, { undo: () => undo(decision) });
}

onDecision((decision, error) => {
  const { key, id, title, tags, action, state, undoes } = decision;
  const isSettled = state === "stored" || state === "refused";
  if (isSettled) made.set(made.get().filter((each) => each.key !== undoes));
  if (state === "stored" && action === "confirm") made.set([...made.get().slice(-29), { key, id, title, tags }]);
  report(decision, error);
  draw();
  if (isSettled) refresh().catch(() => {}); // The next poll reports an outage.
});

/** While the last decision is in doubt, the one before it is not what the moderator means. */
function undoLast() {
  const [doubtful, last] = [unsettled().at(-1), made.get().at(-1)];
  if (doubtful) tell(`Nothing undone: ${quoted(doubtful.title)} is not known to be saved yet.`, { problem: true });
  else if (last) return undo(last);
  else tell("Nothing to undo from this tab.");
}

export const recent = { refresh, undoLast: () => actInTurn(undoLast) };
