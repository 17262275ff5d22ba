"""The state of the whole loop, as `tagloop status`, the console and the metrics show it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tagloop.alarms import KINDS, find_alarms
from tagloop.bus import Bus, lag
from tagloop.errors import RefusedError, UnavailableError
from tagloop.ledger import START, Ledger, LogPosition, list_sites
from tagloop.ledger.quality import Scoreboard
from tagloop.offsets import Offsets
from tagloop.pairing import Pairing
from tagloop.registry.manifest import read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.registry.track_records import read_track_records
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop.waitlists import Waitlists


def read_status(
    settings: Settings, store: Store, bus: Bus, sites: Sequence[str] | None = None
) -> dict[str, Any]:
    # Read in the order that data flows, so that zero lag and nothing unfolded mean all is done.
    offsets = Offsets(store)
    unread = lag(bus, settings.topics.inputs, offsets.stored)
    by_topic = {
        topic: sum(count or 0 for each, count in unread.items() if each.topic == topic)
        for topic in settings.topics.inputs
    }
    by_topic[settings.topics.questions] += Waitlists(store).length()
    return {
        "lag": sum(by_topic.values()),
        "lag_by_topic": by_topic,
        "offline": [f"{topic}/{n}" for (topic, n), count in unread.items() if count is None],
        "gaps": offsets.gaps(),
        **_pairing_status(settings, store, bus),
        "sites": {
            site: site_status(settings, store, site)
            for site in (list_sites(store) if sites is None else sites)
        },
    }


def _pairing_status(settings: Settings, store: Store, bus: Bus) -> dict[str, Any]:
    try:
        return {"store_lost_at": Pairing(settings, store, bus).inspect().lost_at, "refusal": None}
    except RefusedError as error:
        return {"store_lost_at": None, "refusal": str(error)}


def site_status(settings: Settings, store: Store, site: str) -> dict[str, Any]:
    status = _site_figures(settings, store, site)
    if auto := status["quality"]["auto"]:
        records = read_track_records(store, site, read_rules(store, site))
        auto["tags"] = [verdict._asdict() for verdict in records.verdicts(auto["threshold"])]
    return status


def _site_figures(settings: Settings, store: Store, site: str) -> dict[str, Any]:
    ledger = Ledger(store, site)
    totals = ledger.totals()
    manifest = read_manifest(store, site)
    quality = Scoreboard(store, site).read(
        settings.site(site).auto_threshold, read_rules(store, site)
    )
    ignored = min(manifest.ignored, totals.confirmed) if manifest else 0
    totals = totals._replace(
        confirmed=totals.confirmed - ignored, unconfirmed=totals.unconfirmed + ignored
    )
    return {
        **totals._asdict(),
        "unfolded": ledger.log.unfolded(LogPosition(*manifest.position) if manifest else START),
        "model": manifest.id if manifest else None,
        "encoder": manifest.encoder if manifest else None,
        "model_age": round(time.time() - manifest.published_at, 1) if manifest else None,
        "events_after_deletion": ledger.events_after_deletion(),
        "alarms": [alarm._asdict() for alarm in find_alarms(site, manifest, quality)],
        "quality": {
            **{name: value for name, value in quality._asdict().items() if name != "collapse"},
            "worst_tags": [tag._asdict() for tag in quality.worst_tags],
            "curve": [point._asdict() for point in quality.curve],
            "auto": quality.auto._asdict() if quality.auto else None,
        },
    }


class SiteMetrics(Collector):
    """Each site's figures, read from the store when Prometheus asks."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store

    def describe(self) -> list[GaugeMetricFamily]:
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            field: GaugeMetricFamily(f"tagloop_site_{name}", meaning, labels=["site"])
            for field, name, meaning in (
                ("confirmed", "confirmed", "Questions in the ledger."),
                ("waiting", "waiting", "Confirmations whose question has not come."),
                ("review", "review", "Questions in the review queue."),
                ("unfolded", "unfolded", "Count updates that no model version has yet."),
                ("model_age", "model_age_seconds", "Time since the last model version."),
                ("events_after_deletion", "events_after_deletion", "Events for deleted ids."),
                ("f1", "f1", "Rolling F1 of first predictions."),
                ("precision", "precision", "Rolling precision of first predictions."),
                ("recall", "recall", "Rolling recall of first predictions."),
            )
        }
        worst = GaugeMetricFamily(
            "tagloop_site_worst_tag_f1", "Rolling F1 of the worst tags.", labels=["site", "tag"]
        )
        alarms = GaugeMetricFamily(
            "tagloop_alarms", "How many alarms of a kind are raised.", labels=["site", "kind"]
        )
        with suppress(UnavailableError):  # the process's own metrics matter most in an outage
            for site in list_sites(self._store):
                status = _site_figures(self._settings, self._store, site)
                figures = status | status["quality"]
                for field, gauge in gauges.items():
                    if figures[field] is not None:
                        gauge.add_metric([site], figures[field])
                raised = [alarm["kind"] for alarm in status["alarms"]]
                for kind in KINDS:
                    alarms.add_metric([site, kind], raised.count(kind))
                for tag in figures["worst_tags"][:5]:
                    worst.add_metric([site, tag["tag"]], tag["f1"])
        yield from (*gauges.values(), worst, alarms)
