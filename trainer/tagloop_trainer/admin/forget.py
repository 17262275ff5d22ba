"""Erasing questions from every place that tagloop itself can erase them from."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import orjson

from tagloop.bus import Bus
from tagloop.bus.sqlite.bus import SqliteBus
from tagloop.errors import InputError, TagloopError
from tagloop.events import event_key
from tagloop.events.subject import subjects
from tagloop.ledger import SITES, UNKNOWN, Change, Ledger, import_stamp, site_token
from tagloop.ledger.quality import Scoreboard
from tagloop.offsets import Offsets, positions_in
from tagloop.present_tags import read_present_tags
from tagloop.registry.blobs import read_seen
from tagloop.registry.keys import WANT_RECORDS, WANT_REFIT, WANT_SNAPSHOT, ask
from tagloop.registry.stored_rules import read_rules
from tagloop.rereading import read_topic
from tagloop.settings import Settings
from tagloop.store import Transaction
from tagloop_trainer.admin.sync import as_trained, sync
from tagloop_trainer.progress import Progress
from tagloop_trainer.refit.sample import fingerprints

SECONDS_TO_SCRUB = 20.0


def forget(
    ledger: Ledger, bus: Bus, settings: Settings, ids: Sequence[str], progress: Progress
) -> list[str]:
    """Delete the questions, or none of them if one is unknown. Return the copies that remain.

    Every step can be repeated, so an interrupted call is finished by calling again.
    """
    store, site = ledger.store, ledger.site
    unknown = {id for id, entry in zip(ids, ledger.get(ids), strict=True) if entry is UNKNOWN}
    found: dict[str, list[int]] = {}
    if isinstance(bus, SqliteBus) or unknown:
        # Kafka's records cannot be erased, so only those that the ledger lacks are of interest.
        start = positions_in(Offsets(store).bookmark()) if settings.kafka else {}
        wanted = {(site, id) for id in ids}
        topics = {*settings.topics, *(route.topic for route in settings.routes)}
        for topic in settings.topics.inputs if settings.kafka else topics:
            for record in read_topic(bus, topic, start):
                if named := subjects(record.key, record.value) & wanted:
                    found.setdefault(topic, []).append(record.offset)
                    unknown -= {id for _, id in named}
    if unknown:
        site_token(store, site)
        listed = ", ".join(map(repr, sorted(unknown)[:10]))
        raise InputError(f"site {site!r} has no question with the id {listed}; nothing was erased")

    _mark_deleted(ledger, ids)
    if isinstance(bus, SqliteBus):
        bus.erase(found)
    # The event keeps the deletion in force if the store is ever put back from an older copy.
    deletions = [
        (event_key(site, id), orjson.dumps({"site": site, "id": id, "deleted": True})) for id in ids
    ]
    bus.publish({settings.topics.confirmations: deletions})
    if store.get(SITES, [site]) != [None]:
        _leave_model(ledger, as_trained(store, settings, site), ids, progress)
    copies = _remaining_copies(ledger, bus, settings)
    if any(tags is not None for tags in read_present_tags(store, site, ids)):
        copies.append(
            "the connected service, and the connector's note of the tags that it has there"
        )
    return copies


def _mark_deleted(ledger: Ledger, ids: Sequence[str]) -> None:
    """Unlike `Ledger.apply`, this also works for a site whose events no worker has read yet."""
    while True:
        writes, transaction = ledger.write_batch(ids), Transaction()
        for id in ids:
            writes.apply(Change(id, import_stamp(None, 0, 0), deleted=True))
        writes.write(transaction, time.time())
        if ledger.store.commit(transaction):
            return


def _leave_model(
    ledger: Ledger, settings: Settings, ids: Sequence[str], progress: Progress
) -> None:
    store, site = ledger.store, ledger.site
    has_threshold = settings.site(site).auto_threshold is not None
    while not Scoreboard(store, site).compact(
        partial(read_rules, store, site), has_threshold, set(ids)
    ):
        pass
    ask(store, site, [WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS])
    if manifest := sync(store, settings, site, progress):
        while not ledger.log.trim(manifest.position):  # A reader, such as `verify`, holds the log.
            time.sleep(0.2)
        for fit in manifest.fit_history.ids:
            if np.isin(fingerprints(ids), read_seen(store, site, fit).ids).any():
                raise TagloopError(f"fit {fit} could not be made again; see the trainer's log")


def _remaining_copies(ledger: Ledger, bus: Bus, settings: Settings) -> list[str]:
    copies = ["a stored audit or moderators' recent decisions (its id and tags, but no text)"]
    deadline = time.monotonic() + SECONDS_TO_SCRUB
    for files in (ledger.store, bus) if isinstance(bus, SqliteBus) else (ledger.store,):
        while not (is_scrubbed := files.scrub()) and time.monotonic() < deadline:
            time.sleep(0.05)
        if not is_scrubbed:
            copies.append(f"a write-ahead log in {settings.data} that is in use; run this again")
    if settings.kafka:
        topics = ", ".join([*settings.topics, *(route.topic for route in settings.routes)])
        copies.append(f"its records on Kafka ({topics}), until their retention ends")
    if settings.redis:
        copies.append("Redis's snapshot and append-only files, until BGSAVE and BGREWRITEAOF")
    return [*copies, "any backup, export or history file, and what the site's own programs keep"]
