// How the page changes things: one action at a time, and a message that says what it did.

import { CallError, post } from "./api.js";
import { byId, element, show } from "./dom.js";

// A second press within a double click's time, or just as the page redraws, is a slip.
const DOUBLE_PRESS_MILLISECONDS = 600;
const REDRAW_MILLISECONDS = 250;

let restraints = 0;
let waiting = null;

function restrain(by) {
  restraints += by;
  for (const button of document.querySelectorAll(".action")) button.ariaDisabled = restraints > 0;
  if (restraints || !waiting) return;
  const work = waiting;
  waiting = null;
  act(work);
}

/** Ignores actions for a while, because what they would act on has just changed. */
export function pause(milliseconds) {
  restrain(1);
  setTimeout(() => restrain(-1), milliseconds);
}

/** Does `work`, unless another action is under way or has only just been. */
export async function act(work) {
  if (restraints) return;
  pause(DOUBLE_PRESS_MILLISECONDS);
  restrain(1);
  try {
    await work();
  } finally {
    pause(REDRAW_MILLISECONDS);
    restrain(-1);
  }
}

/** For a press that cannot be a slip, `work` waits its turn rather than being ignored. */
export function actInTurn(work) {
  if (restraints) waiting = work;
  else act(work);
}

export const actionButton = (text, label, work, kind = "") =>
  element(
    "button",
    { class: `action ${kind}`, "aria-label": label, "aria-disabled": restraints > 0, onclick: () => act(work) },
    text,
  );

/** Shows a message until the next one. It has a place of its own, and so covers nothing. */
export function tell(text, { undo, problem = false } = {}) {
  const message = byId("message");
  message.className = problem ? "problem" : "";
  message.replaceChildren();
  show(message, element("span", {}, text), undo && actionButton("Undo", "Undo", undo));
}

/** Asks for a change to the rules, the fits or a finding. If it fails, says so and returns null. */
export async function change(path, fields, what) {
  try {
    return await post(path, fields);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    const outcome = error.isUncertain ? "Not known to be saved" : "Not saved";
    tell(`${outcome}: ${what}, because ${error.message}.`, { problem: true });
    return null;
  }
}
