// Decisions on their way to the server. A decision is in exactly one of these states:
//
//   saving    sent, and not answered yet
//   unknown   the server may or may not have it, so it is sent again until the server says
//   stored    the server has it, and it is no longer here
//   refused   the server will not take it, and it is no longer here
//
// Each has a random key, so that sending it again is harmless, also after a reload.

import { CallError, post } from "./api.js";
import { browser, randomKey, tabSlot } from "./memory.js";

const FIRST_TIMEOUT_MILLISECONDS = 5000;
const LAST_TIMEOUT_MILLISECONDS = 30_000;
const RETRY_MILLISECONDS = 1500;

const slot = tabSlot("outbox", []);
const listeners = [];
let isStarted = false;

/** Each has `action` (confirm or undo), the question's `id` and `title`, `tags`, `key` and `state`. */
export const unsettled = () => (isStarted ? slot.get() : []);

/** `listener(decision, error)` hears of every change of state. */
export const onDecision = (listener) => listeners.push(listener);

async function move(decision, state, error) {
  decision.state = state;
  const others = unsettled().filter(({ key }) => key !== decision.key);
  slot.set(state === "saving" || state === "unknown" ? [...others, decision] : others);
  await Promise.allSettled(listeners.map((listener) => listener(decision, error)));
}

async function attempt(decision, timeout) {
  const { action, title, state, ...fields } = decision;
  try {
    await post(`review/${action}`, { ...fields, browser }, timeout);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    // Without a valid token, the server cannot say what became of an earlier attempt.
    const isUnknown = error.isUncertain || (state === "unknown" && [401, 403].includes(error.status));
    const longer = Math.min(2 * timeout, LAST_TIMEOUT_MILLISECONDS);
    if (isUnknown) setTimeout(() => attempt(decision, longer), RETRY_MILLISECONDS);
    return move(decision, isUnknown ? "unknown" : "refused", error);
  }
  return move(decision, "stored");
}

/** Resolves after the first attempt. Listeners hear the rest. */
export function submit(fields) {
  const decision = { ...fields, key: randomKey() };
  move(decision, "saving");
  return attempt(decision, FIRST_TIMEOUT_MILLISECONDS);
}

/** Goes on with whatever this tab had not settled when it was last closed. */
export function startOutbox() {
  isStarted = true;
  for (const decision of unsettled()) attempt({ ...decision, state: "unknown" }, FIRST_TIMEOUT_MILLISECONDS);
}

addEventListener("beforeunload", (event) => unsettled().length && event.preventDefault());
