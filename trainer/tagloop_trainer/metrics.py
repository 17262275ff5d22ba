"""The trainer's Prometheus metrics."""

import time
from contextlib import suppress

from prometheus_client import Counter, Gauge, Histogram

_BUCKETS = (0.005, 0.02, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300)

FOLD_SECONDS = Histogram(
    "tagloop_fold_seconds",
    "From reading count updates to publishing the version, by kind: change, base or rebuild.",
    ["kind"],
    buckets=_BUCKETS,
)
FOLDED_UPDATES = Counter("tagloop_folded_updates", "Count updates folded.", ["site"])
REFIT_SECONDS = Histogram("tagloop_refit_seconds", "Time for a refit.", buckets=_BUCKETS)
REFITS = Counter("tagloop_refits", "Refits by outcome.", ["outcome"])
FAILED_SITE_TURNS = Counter("tagloop_trainer_errors", "Turns that failed unexpectedly.", ["site"])
SITES_HELD = Gauge("tagloop_trainer_sites", "Sites whose lease this trainer holds.")
_MODEL_AGE = Gauge("tagloop_model_age_seconds", "Time since the site's last version.", ["site"])

# A series that first appears with the value 1 shows no increase, so no alert would fire.
FOLD_SECONDS.labels("change")
for _outcome in ("accepted", "rejected", "failed"):
    REFITS.labels(_outcome)


def start_site_counters(site: str) -> None:
    FOLDED_UPDATES.labels(site)
    FAILED_SITE_TURNS.labels(site)


def show_model_age(site: str, published_at: float) -> None:
    _MODEL_AGE.labels(site).set_function(lambda: time.time() - published_at)


def hide_model_age(site: str) -> None:
    with suppress(KeyError):
        _MODEL_AGE.remove(site)
