// Live quality, each tag's track record, lag and model versions.

import { actionButton, change, tell } from "./actions.js";
import { get, newestOnly, shared } from "./api.js";
import { curve } from "./curve.js";
import { byId, decimal, element, nothing, percent, show, table, when, whole } from "./dom.js";

const newest = newestOnly();

const figure = (name, value, note) =>
  element(
    "div",
    { class: "card" },
    element("dt", { class: "muted" }, name),
    element("dd", { class: "value" }, value),
    element("dd", { class: "muted" }, note),
  );

function drawFigures({ confirmed, review, unfolded, quality = {} }) {
  const { f1, precision, recall, window: scored, auto } = quality;
  show(
    byId("figures"),
    figure("F1", decimal(f1), scored ? `last ${whole(scored)} questions` : "nothing scored yet"),
    figure("Precision", decimal(precision), "of the tags chosen"),
    figure("Recall", decimal(recall), "of the tags confirmed"),
    auto &&
      figure(
        `Precision at ${auto.threshold}`,
        decimal(auto.precision),
        `${whole(auto.sample)} tags, ${percent(auto.coverage ?? 0)} coverage`,
      ),
    figure("Confirmed", whole(confirmed), `${whole(review ?? 0)} to review`),
    figure("Lag", whole(shared.status.lag), `events, ${whole(unfolded ?? 0)} unfolded`),
  );
}

function drawQuality({ curve: points = [], worst_tags: worst = [] } = {}) {
  const pairs = points.map(({ questions, f1 }) => [questions, f1]);
  const tooFew = nothing("The curve starts once more than ten predicted questions have been confirmed.");
  show(byId("curve"), pairs.length > 1 ? curve(pairs, byId("curve").clientWidth) : tooFew);
  const rows = worst.slice(0, 7).map(({ tag, f1, missed, wrong }) => [tag, decimal(f1), missed, wrong]);
  show(byId("worst"), rows.length ? table(["Tag", "F1", "Missed", "Wrong"], rows) : nothing("None so far. Confirm questions in Review to score the model."));
}

function drawRecords({ auto } = {}) {
  byId("records-card").hidden = !auto;
  const rows = (auto?.tags ?? []).map(({ tag, applied, right, sample, live, reason }) => [
    tag,
    applied ? element("span", { class: "count" }, "applied") : "left to people",
    `${whole(right)} of ${whole(sample)}`,
    whole(live),
    reason,
  ]);
  const headings = ["Tag", "Verdict", "Right", "Live outcomes", "Why"];
  const none = nothing("No tag has a record yet. Confirm questions in Review, or import a history.");
  show(byId("records"), rows.length ? table(headings, rows, { class: "stacks" }) : none);
}

const DOING = { pin: "Pin", unpin: "Unpin", rollback: "Roll back", undo_rollback: "Undo the rollback of" };

/** Every action names its fit, so one that comes late or twice cannot hit another. */
async function choose(action, fit, reverse) {
  const what = `${DOING[action]} fit ${fit}`;
  const versions = await change("models", { action, fit }, what);
  if (!versions) return;
  await newest(versions, drawVersions);
  const live = versions.fits.find((each) => each.live).id;
  tell(`Saved: ${what}. Fit ${live} is live.`, { undo: reverse && (() => choose(...reverse)) });
}

function fitActions({ id, live, state, fitted_at: isFitted }, pinned) {
  const button = (text, action, reverse) => actionButton(text, `${text} ${id}`, () => choose(action, id, reverse));
  const pinAsBefore = pinned ? ["pin", pinned] : ["unpin", id];
  return [
    live && isFitted && button("Roll back", "rollback", state === "rejected" ? pinAsBefore : ["undo_rollback", id]),
    state === "rolled back" && button("Undo rollback", "undo_rollback", ["rollback", id]),
    id === pinned ? button("Unpin", "unpin", pinAsBefore) : button("Pin", "pin", pinAsBefore),
  ].filter(Boolean);
}

function drawVersions({ model, questions, published_at: published, pinned, fits }) {
  const mayChoose = shared.role === "admin";
  const current = `Version ${model}, from ${whole(questions)} questions, ${when(published)}.`;
  const advice = mayChoose ? "The counts stay current, whichever fit is live." : "An admin can pin or roll back a fit.";
  show(byId("version"), `${current} ${advice}`);
  const row = (fit) => [
    fit.id,
    fit.live ? element("span", { class: "count" }, pinned ? "live, pinned" : "live") : fit.state,
    fit.fitted_at ? when(fit.fitted_at) : "shipped",
    fit.fitted_at ? whole(fit.questions) : "–",
    fit.f1 === null ? "–" : `${decimal(fit.f1)} against ${decimal(fit.rival_f1)}`,
    ...(mayChoose ? [fitActions(fit, pinned)] : []),
  ];
  const headings = ["Fit", "State", "Fitted", "Questions", "Held-out F1", ...(mayChoose ? ["Change"] : [])];
  show(byId("fits"), table(headings, fits.map(row), { class: "stacks" }));
}

function refresh() {
  const figures = shared.status.sites[shared.site];
  drawFigures(figures);
  drawQuality(figures.quality);
  drawRecords(figures.quality);
  return newest(get("models"), drawVersions);
}

export const model = { refresh, needsModel: true };
