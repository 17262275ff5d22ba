// Relative to the page, so that a proxy may serve it under any path.
export const address = (path) => new URL(`v1/${path}`, location.origin + location.pathname);

/** A failure to tell the moderator of, as opposed to a bug in the page. */
export class CallError extends Error {}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new CallError("The console's server does not answer.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new CallError(answer.error), { status: response.status });
  return answer;
}

export function get(path, query = {}) {
  const url = address(path);
  url.search = new URLSearchParams(query);
  return call(url);
}

export const post = (path, value) =>
  call(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });

/** What every view shares: the chosen site, and the latest status. */
export const shared = { site: null, status: null, needsToken: false };
