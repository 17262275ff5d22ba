// The review queue: which question is open, confirming it, and undoing that.

import { address, CallError, get, post, shared } from "./api.js";
import { decision } from "./decision.js";
import { byId, element, percent, show, toast, whole } from "./dom.js";

// A confirmation takes a moment to reach the store. Until then, the page's own word counts.
const SETTLE_MILLISECONDS = 60_000;
// If the open question is taken away, a key already on its way must not confirm the next one.
const REACTION_MILLISECONDS = 800;

let queue = [];
let length = 0;
let currentId = null;
let swappedAt = 0;
let sending = Promise.resolve();
const confirmedAt = new Map();
const undoneAt = new Map();
const undoable = [];

const settling = (times, id) => Date.now() - times.get(id) < SETTLE_MILLISECONDS;
const position = () => queue.findIndex(({ id }) => id === currentId);

function fetchQuestion(id) {
  return get("review/question", { site: shared.site, id }).catch((error) => {
    if (error.status !== 404) throw error;
  });
}

function drawEmpty() {
  const example = { site: shared.site ?? "cooking", id: "first-question", title: "Why did my bread collapse?" };
  const quoted = JSON.stringify(example).replaceAll("'", "\\u0027");
  const token = shared.needsToken ? ' \\\n  -H "Authorization: Bearer $TAGLOOP_TOKEN"' : "";
  show(byId("empty-title"), shared.site === null ? "Send your first question" : "Nothing to review");
  show(byId("first-question"), `curl ${address("questions")}${token} \\\n  -d '${quoted}'`);
}

function draw() {
  byId("desk").hidden = !queue.length;
  byId("empty").hidden = queue.length > 0;
  byId("queue-length").hidden = !queue.length;
  show(byId("queue-length"), whole(Math.max(length, queue.length)));
  if (!queue.length) drawEmpty();
  const row = ({ id, title, tags, probability }) =>
    element(
      "li",
      {},
      element(
        "button",
        { "aria-current": id === currentId, "data-id": id, tabindex: -1, onclick: () => goTo(id) },
        element("span", { class: "title", dir: "auto" }, title),
        element("span", { class: "muted" }, tags.length ? percent(probability) : ""),
        element("span", { class: "muted tags" }, tags.join(" · ")),
      ),
    );
  show(byId("queue"), queue.map(row));
}

async function open(id = null, restored = null) {
  const { site } = shared;
  currentId = id;
  decision.close();
  draw();
  if (id === null) return;
  const question = restored?.question ?? (await fetchQuestion(id));
  if (!question || id !== currentId || site !== shared.site) return;
  decision.open(question, restored?.tags);
  const [list, row] = [byId("queue").parentElement, byId("queue").children[position()]];
  const below = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (below < row.offsetHeight / 2 || below + row.offsetHeight > list.clientHeight) list.scrollTop += below - list.clientHeight / 2;
}

function goTo(id, restored) {
  byId("question").focus();
  return open(id, restored);
}

function step(by) {
  if (queue.length) goTo(queue.at((position() + by) % queue.length).id);
}

/** One at a time, so that an undo never overtakes its confirmation. */
function send({ site, id }, tags) {
  const sent = sending.then(() => post("confirmations", { site, id, tags, source: "console" }));
  sending = sent.catch(() => {});
  return sent;
}

function putBack(done) {
  const { id } = done.question;
  confirmedAt.delete(id);
  undoneAt.set(id, Date.now());
  queue = queue.filter((row) => row.id !== id).toSpliced(done.index, 0, done.row);
  length += 1;
  goTo(id, done);
}

async function confirm() {
  if (Date.now() - swappedAt < REACTION_MILLISECONDS) return;
  const { question, tags } = decision.read();
  if (!question) return;
  if (!tags.length) {
    byId("add-tag").focus();
    return toast("Choose at least one tag, or skip this question.");
  }
  const index = position();
  const done = { question, tags, index, row: queue.splice(index, 1)[0] };
  confirmedAt.set(question.id, Date.now());
  undoneAt.delete(question.id);
  undoable.push(done);
  length -= 1;
  goTo((queue[index] ?? queue[0])?.id);
  try {
    await send(question, tags);
  } catch (error) {
    if (undoable.includes(done)) putBack(undoable.splice(undoable.indexOf(done), 1)[0]);
    throw new CallError(`Not confirmed. ${error.message}`);
  }
  const action = element("button", { onclick: undo }, "Undo ", element("kbd", {}, "U"));
  toast(`Confirmed ${tags.join(", ")}`, { action });
}

async function undo() {
  const done = undoable.pop();
  if (!done) return toast("Nothing to undo.");
  try {
    await send(done.question, []);
  } catch (error) {
    undoable.push(done);
    throw new CallError(`Not undone. ${error.message}`);
  }
  if (done.question.site === shared.site) putBack(done);
  toast("Undone. The question is back in the queue.");
}

async function refresh() {
  const { site } = shared;
  if (site === null) return draw();
  const listed = await get("review", { site });
  const asked = currentId;
  const unlisted = asked !== null && !listed.questions.some(({ id }) => id === asked);
  const gone = unlisted && !settling(undoneAt, asked) && !(await fetchQuestion(asked));
  if (site !== shared.site || asked !== currentId) return;

  const index = position();
  const fresh = listed.questions.filter(({ id }) => !settling(confirmedAt, id));
  length = listed.length - (listed.questions.length - fresh.length);
  if (unlisted && !gone) fresh.splice(index, 0, queue[index]);
  queue = fresh;
  if (gone) {
    swappedAt = Date.now();
    toast("That question has just been settled elsewhere.");
    await open((queue[index] ?? queue[0])?.id);
  } else if (!decision.isOpen()) {
    await open(currentId ?? queue[0]?.id);
  } else {
    draw();
    if (shared.status.sites[site]?.model && decision.awaitsModel()) await open(currentId);
  }
}

function reset() {
  queue = [];
  currentId = null;
  undoable.length = 0;
  confirmedAt.clear();
  undoneAt.clear();
  decision.close();
}

const keys = {
  j: () => step(1),
  k: () => step(-1),
  a: () => byId("add-tag").focus(),
  u: undo,
  enter: confirm,
  backspace: decision.removeLast,
  ...Object.fromEntries([1, 2, 3, 4, 5].map((digit) => [digit, () => decision.toggleSuggestion(digit - 1)])),
};

byId("confirm").addEventListener("click", confirm);
byId("skip").addEventListener("click", keys.j);

export const review = { refresh, reset, keys };
