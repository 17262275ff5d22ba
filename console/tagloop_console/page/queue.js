// The list of questions to review: its filter, and the page of it that is on show.

import { get, newestOnly } from "./api.js";
import { complete } from "./completion.js";
import { byId, element, muted, percent, show, whole } from "./dom.js";

const TYPING_MILLISECONDS = 250;
const form = byId("filter");
const newest = newestOnly();
const listeners = { pick() {}, filter() {} };

let rows = [];
let length = 0;
let cursors = [""]; // where each page up to the present one starts
let nextCursor = null;
let currentId = null;
let isNewPage = true;
let typing;

const filter = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
const isFiltered = () => Object.keys(filter()).length > 0;

function draw() {
  byId("queue-length").hidden = !length;
  show(byId("queue-length"), whole(length));
  form.hidden = !length && !isFiltered();
  byId("earlier").hidden = cursors.length < 2;
  byId("later").hidden = !nextCursor;
  const row = ({ id, title, tags, probability }) =>
    element(
      "li",
      {},
      element(
        "button",
        { "aria-current": id === currentId, "data-id": id, tabindex: id === currentId ? 0 : -1, onclick: () => listeners.pick(id) },
        element("span", { class: "title", dir: "auto" }, title || `Question ${id}`),
        muted(tags.length ? percent(probability) : ""),
        element("span", { class: "muted tags" }, tags.join(" · ")),
      ),
    );
  show(byId("queue"), rows.map(row));
}

/** Rows keep their places while the model learns, so that skipping visits each once. */
function take({ questions, cursor, length: total }) {
  const fresh = new Map(questions.map((row) => [row.id, row]));
  const kept = isNewPage ? [] : rows.map(({ id }) => id).filter((id) => fresh.has(id));
  rows = [...new Set([...kept, ...fresh.keys()])].map((id) => fresh.get(id));
  [length, nextCursor, isNewPage] = [total, cursor, false];
  draw();
  if (!rows.length && (nextCursor || cursors.length > 1)) return turnPastEmpty();
}

let hasWrapped = false;

/** A search may find nothing in one stretch of the queue, and a last page may have been emptied. */
function turnPastEmpty() {
  if (!nextCursor && hasWrapped) return;
  hasWrapped ||= !nextCursor;
  return turn(1);
}

const refresh = () => newest(get("review", { ...filter(), after: cursors.at(-1) }), take);

/** Goes to the next page or the one before. After the last comes the first. */
function turn(by) {
  if (by < 0) cursors = cursors.slice(0, Math.max(1, cursors.length - 1));
  else cursors = nextCursor ? [...cursors, nextCursor] : [""];
  [nextCursor, isNewPage] = [null, true];
  return refresh();
}

const place = (id) => rows.findIndex((row) => row.id === id);
let lastPlace = 0; // where the open question was, if it has left the list

/** The questions after the open one, and then those before it. */
function following() {
  const at = place(currentId);
  const start = at < 0 ? lastPlace : at + 1;
  return [...rows.slice(start), ...rows.slice(0, start)].map(({ id }) => id).filter((id) => id !== currentId);
}

/** The id one step from the open question, on another page if need be. */
async function neighbour(by) {
  const at = place(currentId);
  const row = rows[at < 0 ? lastPlace + Math.min(by, 0) : at + by];
  if (row) return row.id;
  hasWrapped = false;
  if (by > 0 ? nextCursor || cursors.length > 1 : cursors.length > 1) await turn(by);
  return rows.at(by > 0 ? 0 : -1)?.id;
}

function mark(id) {
  currentId = id;
  if (place(id) >= 0) lastPlace = place(id);
  draw();
  const [list, row] = [byId("queue"), byId("queue").children[place(id)]];
  const below = row && row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (row && (below < 0 || below + row.offsetHeight > list.clientHeight)) list.scrollTop += below - list.clientHeight / 2;
}

/** Takes a settled question off the list, and drops any older answer that still has it. */
function remove(id) {
  const at = place(id);
  if (id === currentId && at >= 0) lastPlace = at;
  newest.drop();
  if (at >= 0) [rows, length] = [rows.toSpliced(at, 1), length - 1];
  draw();
}

async function showFrom(turning) {
  hasWrapped = false;
  await turning();
  lastPlace = 0;
  await listeners.filter();
}

function startOver() {
  [cursors, isNewPage] = [[""], true];
  return refresh();
}

function filterSoon() {
  clearTimeout(typing);
  typing = setTimeout(() => showFrom(startOver), TYPING_MILLISECONDS);
}

complete(form.elements.tag, { picked: filterSoon });
form.addEventListener("input", filterSoon);
form.addEventListener("reset", filterSoon);
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
  event.preventDefault(); // Here it must not confirm the open question.
  byId("question").focus();
});
byId("earlier").addEventListener("click", () => showFrom(() => turn(-1)));
byId("later").addEventListener("click", () => showFrom(() => turn(1)));

export const queue = { refresh, following, neighbour, mark, remove, isFiltered, listeners, ids: () => rows.map(({ id }) => id) };
