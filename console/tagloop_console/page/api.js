// Calls to the server, always about the one site that this page was opened for.

const TIMEOUT_MILLISECONDS = 8000;

/**
 * What every view shares. `site` is set once, and another site is another page load, so no
 * answer or action can ever land on the wrong one.
 */
export const shared = {
  site: new URLSearchParams(location.search).get("site")?.trim() || null,
  status: null,
  role: null,
  needsToken: false,
};

// Relative to the page, so that a proxy may serve it under any path.
export const address = (path) => new URL(`v1/${path}`, location.origin + location.pathname);

/** A failure to tell the moderator of, as opposed to a bug in the page. */
export class CallError extends Error {
  constructor(message, status = null, answer = {}) {
    super(message);
    Object.assign(this, { status, answer });
  }

  /** Whether the server may have done what it was asked all the same. */
  get isUncertain() {
    return this.status === null || this.status === 408 || this.status >= 500;
  }
}

async function call(url, options = {}, timeout = TIMEOUT_MILLISECONDS) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeout) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (answer && response.ok) return answer;
  if (!response || response.ok) throw new CallError("the console's server does not answer");
  throw new CallError(answer?.error ?? `the server answers ${response.status}`, response.status, answer ?? {});
}

export function get(path, query = {}) {
  const url = address(path);
  url.search = new URLSearchParams({ ...(shared.site && { site: shared.site }), ...query });
  return call(url);
}

const bodyOf = (fields) => JSON.stringify({ site: shared.site, ...fields });

export const post = (path, fields, timeout) =>
  call(address(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: bodyOf(fields) }, timeout);

/** A last word from a page that is closing. */
export const postOnLeaving = (path, fields) => navigator.sendBeacon(address(path), bodyOf(fields));

/** Wraps a read so that its answer is dropped if a newer one has been asked for, or after `drop`. */
export function newestOnly() {
  let turns = 0;
  async function newest(reading, use) {
    const turn = ++turns;
    const answer = await reading;
    if (turn === turns) return use(answer);
  }
  return Object.assign(newest, { drop: () => ++turns });
}
