// Reviewing: which question is open, following it as it changes, and confirming it.

import { act, actInTurn, actionButton, pause, tell } from "./actions.js";
import { address, newestOnly, post, postOnLeaving, shared } from "./api.js";
import { choice, setDraft, tagsOnSite } from "./choice.js";
import { byId, element, quoted, show } from "./dom.js";
import { randomKey } from "./memory.js";
import { onDecision, submit, unsettled } from "./outbox.js";
import { drawTagsOnSite, drawText, fate } from "./question.js";
import { queue } from "./queue.js";
import { recent } from "./recent.js";

// When the question changes by itself, a key that is already on its way must not confirm it.
const REACTION_MILLISECONDS = 1000;
// One that is settled elsewhere stays this long, or for as long as the moderator works on it.
const NOTICE_MILLISECONDS = 4000;

const page = randomKey();
const newest = newestOnly();

let question = null;
let isShared = false;
let wasEdited = false;
let settledAt = null;
let moves = Promise.resolve();
let movesUnderWay = 0;

const titleOf = ({ title, id }) => title || `Question ${id}`;
const pending = () => unsettled().find(({ id }) => id === question?.id);

function notice() {
  if (pending()) return pending().state === "unknown" && "Not known to be saved. Trying again…";
  if (question.state === "open") {
    return wasEdited ? "This question has just been edited." : isShared && "Another moderator has this open too.";
  }
  const replace = question.state === "confirmed" && actionButton("Replace with mine", "Replace with mine", send);
  return [element("span", {}, `This question ${fate(question)}.`), replace];
}

function draw() {
  byId("desk").classList.toggle("idle", !question);
  for (const id of ["question", "decision", "advice"]) byId(id).hidden = !question;
  byId("empty").hidden = Boolean(question);
  byId("no-match").hidden = !queue.isFiltered();
  byId("all-done").hidden = queue.isFiltered();
  if (!question) return show(byId("next-question"), sendingExample());
  choice.lock(Boolean(pending()));
  byId("confirm").disabled = question.state !== "open" || Boolean(pending());
  show(byId("notice"), notice());
}

export function sendingExample() {
  const example = { site: shared.site ?? "cooking", id: "first-question", title: "Why did my bread collapse?" };
  const json = JSON.stringify(example).replaceAll("'", "\\u0027");
  const token = shared.needsToken ? ' \\\n  -H "Authorization: Bearer $TAGLOOP_TOKEN"' : "";
  return `curl ${address("questions")}${token} \\\n  -d '${json}'`;
}

/** Shows another question, or none. */
function present(next) {
  [question, wasEdited] = [next, false];
  settledAt = next && next.state !== "open" ? Date.now() : null;
  queue.mark(next?.id ?? null);
  if (next) [drawText, drawTagsOnSite].forEach((drawPart) => drawPart(next));
  choice.open(next);
  draw();
  byId("question").scrollTop = 0;
  if (!document.activeElement.closest("#filter, header, dialog")) byId("question").focus({ preventScroll: true });
}

/** Shows the open question as it is now. Its suggestions stay put unless the text has changed. */
function update(now) {
  if (now.id !== question?.id) return;
  const isEdited = now.title !== question.title || now.body !== question.body;
  const getsModel = question.model === null && now.model && !choice.isInUse();
  const sameOnSite = String(now.present_tags) === String(question.present_tags);
  if (now.revision === question.revision && now.state === question.state && sameOnSite && !getsModel) return draw();
  const { tags, suggestions, model } = question;
  question = isEdited || getsModel ? now : { ...now, tags, suggestions, model };
  wasEdited ||= isEdited;
  settledAt = now.state === "open" ? null : Date.now();
  pause(REACTION_MILLISECONDS);
  if (isEdited || getsModel) drawText(question);
  drawTagsOnSite(question);
  choice.open(question);
  draw();
}

/** Asks for the first of these questions that no other moderator has open. */
const open = (ids) => post("review/open", { page, ids });

/** Moves take turns, so that three quick presses of a key go three questions on. */
function move(idsOf, { evenIfSettled = false } = {}) {
  movesUnderWay += 1;
  const moved = moves.then(async () => {
    const { question: next, shared: isAlsoOpen } = await open(await idsOf());
    newest.drop(); // An answer about the question before is of no use now.
    isShared = isAlsoOpen;
    present(next?.state === "open" || evenIfSettled ? next : null);
  });
  moves = moved.catch(() => {}).finally(() => (movesUnderWay -= 1));
  return moved;
}

const goTo = (id) => move(() => [id], { evenIfSettled: true });
const step = (by) => move(async () => [await queue.neighbour(by)].filter(Boolean), { evenIfSettled: true });

function goOn() {
  return move(async () => {
    if (!queue.following().length) await queue.refresh();
    return queue.following();
  });
}

function send() {
  const [tags, { id, revision }] = [choice.read(), question];
  if (tags.length) return submit({ action: "confirm", id, title: titleOf(question), tags, revision, shown: tagsOnSite(question) });
  byId("add-tag").focus();
  tell(`Choose at least one tag for ${quoted(titleOf(question))}, or skip it.`);
}

function confirm() {
  if (!question || pending() || movesUnderWay) return;
  // Someone who has just chosen tags has read the question, so their press is no slip.
  if (question.state === "open") return choice.hasNewChoice() ? actInTurn(() => choice.hasNewChoice() && send()) : act(send);
  choice.read(); // The question now stays until the moderator leaves it.
  tell(`Not saved: ${quoted(titleOf(question))} ${fate(question)}. Skip goes on.`, { problem: true });
}

onDecision(async ({ action, id, tags, state }, error) => {
  const isOpen = id === question?.id;
  if (isOpen) newest.drop(); // An answer from before this is out of date.
  if (isOpen && error?.answer.question) update(error.answer.question);
  if (isOpen && state === "refused" && error.answer.question && question.state !== "open") confirm();
  if (state !== "stored") return question && draw();
  if (action === "confirm") {
    setDraft(id, null);
    queue.remove(id);
    if (isOpen) await goOn().catch(() => present(null));
    if (isOpen) pause(REACTION_MILLISECONDS / 4);
  } else if (!byId("view-review").hidden) {
    setDraft(id, { tags });
    await move(() => (question ? [id, question.id] : [id]));
  }
});

async function follow() {
  if (movesUnderWay) return;
  if (!question) {
    if (!queue.ids().length) return draw();
    return move(queue.ids);
  }
  await newest(open([question.id]), (answer) => {
    isShared = answer.shared;
    return pending() ? draw() : update(answer.question);
  });
  if (settledAt && Date.now() - settledAt > NOTICE_MILLISECONDS && !choice.isInUse() && !pending() && !movesUnderWay) {
    tell(`${quoted(titleOf(question))} ${fate(question)}.`);
    await goOn();
    pause(REACTION_MILLISECONDS);
  }
}

const refresh = () => Promise.all([queue.refresh().then(follow), recent.refresh()]);

/** Whatever has the focus, these keys scroll the question. */
const scroll = (pages, lines = 0) => () =>
  byId("question").scrollBy(0, pages * 0.85 * byId("question").clientHeight + lines * 60);

const keys = {
  j: () => step(1),
  k: () => step(-1),
  a: () => byId("add-tag").focus(),
  "/": () => byId("filter").elements.words.focus(),
  u: recent.undoLast,
  enter: confirm,
  backspace: choice.removeLast,
  arrowdown: scroll(0, 1),
  arrowup: scroll(0, -1),
  pagedown: scroll(1),
  pageup: scroll(-1),
  ...Object.fromEntries([1, 2, 3, 4, 5].map((digit) => [digit, () => choice.toggleSuggestion(digit - 1)])),
};

Object.assign(queue.listeners, { pick: goTo, filter: () => move(queue.ids) });
byId("confirm").addEventListener("click", confirm);
byId("skip").addEventListener("click", keys.j);
addEventListener("pagehide", () => question && postOnLeaving("review/open", { page, ids: [] }));

export const review = { refresh, keys, enter: () => byId("question").focus() };
