// Live quality, lag and model versions.

import { get, post, shared } from "./api.js";
import { curve } from "./curve.js";
import { byId, decimal, element, nothing, percent, show, table, toast, whole } from "./dom.js";

const when = (seconds) => new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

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
  show(byId("worst"), rows.length ? table(["Tag", "F1", "Missed", "Wrong"], rows) : nothing("None so far."));
}

async function choose(action, fit) {
  drawVersions(await post("models", { site: shared.site, action, fit }));
  toast("Saved. It takes effect within seconds.");
}

function drawVersions({ model, questions, published_at: published, pinned, fits = [] }) {
  const current = model && `Version ${model}, from ${whole(questions)} questions, ${when(published)}.`;
  show(byId("version"), current ? `${current} The counts stay current, whichever fit is live.` : "No model yet.");
  byId("unpin").hidden = !pinned;
  byId("rollback").disabled = !fits.some(({ live, fitted_at: fitted }) => live && fitted);
  const row = (fit) => [
    fit.id,
    fit.live ? element("span", { class: "count" }, pinned ? "live, pinned" : "live") : fit.state,
    fit.fitted_at ? when(fit.fitted_at) : "shipped",
    fit.fitted_at ? whole(fit.questions) : "–",
    fit.f1 === null ? "–" : `${decimal(fit.f1)} against ${decimal(fit.rival_f1)}`,
    fit.id !== pinned && element("button", { "aria-label": `Pin ${fit.id}`, onclick: () => choose("pin", fit.id) }, "Pin"),
  ];
  show(byId("fits"), model && table(["Fit", "State", "Fitted", "Questions", "Held-out F1", ""], fits.map(row)));
}

async function refresh() {
  const { site } = shared;
  const figures = site === null ? {} : shared.status.sites[site];
  if (!figures) return;
  drawFigures(figures);
  drawQuality(figures.quality);
  const versions = site === null ? {} : await get("models", { site });
  if (site === shared.site) drawVersions(versions);
}

for (const action of ["unpin", "rollback"]) byId(action).addEventListener("click", () => choose(action));

export const model = { refresh };
