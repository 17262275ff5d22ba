// The page's one site: choosing it, and what the header says about it.

import { tell } from "./actions.js";
import { get, shared } from "./api.js";
import { byId, element, quoted, show, whole } from "./dom.js";
import { unsettled } from "./outbox.js";

const addressOf = (site) => `?${new URLSearchParams({ site })}${location.hash}`;
let isLeaving = false;

function drawChooser(sites, exists) {
  const missing = shared.site !== null && !exists;
  const options = sites.map((site) => element("option", { value: site }, site));
  show(byId("site"), missing && element("option", { value: shared.site, disabled: "" }, shared.site), options);
  Object.assign(byId("site"), { value: shared.site, hidden: !sites.length });
  document.title = shared.site === null ? "tagloop" : `${shared.site} · tagloop`;
  if (exists) return;
  show(byId("no-site-title"), missing ? `There is no site named ${quoted(shared.site)}` : "Send your first question");
  byId("other-sites").hidden = !sites.length;
  byId("first-steps").hidden = sites.length > 0;
  show(byId("site-links"), sites.map((site) => element("li", {}, element("a", { href: addressOf(site) }, site))));
}

export function drawPulse(isReachable = true) {
  const [saving, lag] = [unsettled().length, shared.status?.lag];
  const news = !isReachable ? "No answer" : saving ? `${saving} not saved yet` : lag > 0 && `${whole(lag)} behind`;
  byId("pulse").classList.toggle("behind", Boolean(news));
  show(byId("pulse"), news || "Up to date");
}

/** Reads the sites and this one's status, and returns whether it exists. */
export async function refreshSite() {
  const { sites, role, needs_token: needsToken } = await get("sites");
  if (shared.site === null && sites.length) {
    shared.site = sites[0];
    history.replaceState(null, "", addressOf(shared.site));
  }
  const exists = sites.includes(shared.site);
  Object.assign(shared, { role, needsToken, status: exists ? await get("status") : null });
  if (!isLeaving) drawChooser(sites, exists);
  const alarms = shared.status?.sites[shared.site].alarms ?? [];
  show(byId("alarms"), alarms.map(({ message }) => element("p", {}, message)));
  return exists;
}

/** Until the other site's page has come, this one shows nothing that could be taken for it. */
function leaveFor(site) {
  if (unsettled().length) {
    byId("site").value = shared.site;
    return tell(`Still on ${shared.site}: ${quoted(unsettled()[0].title)} is not saved yet.`, { problem: true });
  }
  isLeaving = true;
  document.body.classList.add("leaving");
  show(byId("opening"), "Opening ", element("a", { href: addressOf(site) }, site), "…");
  location.assign(addressOf(site));
}

export const isOnShow = () => !isLeaving;

byId("site").addEventListener("change", ({ target }) => leaveFor(target.value));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
