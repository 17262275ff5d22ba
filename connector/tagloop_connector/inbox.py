"""What tagloop wants written: confident predictions, and the console's decisions."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec

from tagloop.bus import Bus, TopicReader
from tagloop.events import EventError, check_id, check_site, parse_json
from tagloop.registry.manifest import read_manifest, serial_number
from tagloop.registry.stored_rules import read_rules
from tagloop.registry.track_records import read_track_records
from tagloop.settings import Settings
from tagloop.tags import tag_key
from tagloop.track_records.verdicts import TrackRecords
from tagloop_connector.state import URGENT, ConnectorState
from tagloop_connector.tracking import PendingWrite, Tracked

log = logging.getLogger(__name__)

MAX_ASKED_AGAIN = 8
BATCH_RECORDS = 2000


class PredictionEvent(msgspec.Struct):
    model: str | None = None
    tags: list[str] = []
    suggestions: list[dict[str, Any]] = []
    confident: list[str] = []
    error: str | None = None


class ConsoleEvent(msgspec.Struct):
    source: str | None = None
    tags: list[str] | None = None
    decision: str | None = None
    undoes: str | None = None
    added: list[str] | None = None
    removed: list[str] | None = None
    deleted: bool | None = None
    automatic: bool | None = None


class Inbox:
    def __init__(self, settings: Settings, bus: Bus, state: ConnectorState) -> None:
        self._state = state
        self._threshold = settings.site(state.site).auto_threshold
        self._records: TrackRecords | None = None  # read at most once for each `read`
        self._readers = {
            name: TopicReader(bus, settings.topics.resolve(name))
            for name in ("confirmations", "predictions")
        }
        self._asked_again: Counter[str] = Counter()

    def start_from_now(self) -> None:
        for name, reader in self._readers.items():
            reader.seek_to_end()
            self._state.bookmark.cursors[name] = reader.cursor

    def read(self) -> None:
        """Turn all that the two topics hold now into pending writes."""
        self._records = None
        self._read("confirmations", self._take_decision)
        self._read("predictions", self._take_prediction)

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def _read(self, name: str, take: Callable[[str, Tracked, Any], None]) -> None:
        state, reader = self._state, self._readers[name]
        reader.seek(state.bookmark.cursors.get(name, ""))
        ends = reader.ends()
        while not reader.reached(ends):
            events = [self._own(record.value) for record in reader.read(0.2, BATCH_RECORDS)]
            known = state.get([event["id"] for event in events if event])
            for event in events:
                if event and (tracked := known.get(event["id"])) and tracked.tags is not None:
                    try:
                        take(event["id"], tracked, event)
                    except msgspec.ValidationError as error:
                        log.warning("question %s: an event is not applied: %s", event["id"], error)
            state.bookmark.cursors[name] = reader.cursor
            state.commit()

    def _own(self, value: bytes | None) -> dict[str, Any] | None:
        """The event, if it is about this site. The worker reports those that cannot be read."""
        try:
            event = parse_json(value or b"")
            if isinstance(event, dict) and check_site(event.get("site")) == self._state.site:
                return event | {"id": check_id(event.get("id"))}
        except EventError:
            pass
        return None

    def _take_decision(self, id: str, tracked: Tracked, fields: dict[str, Any]) -> None:
        if fields.get("source") != "console":
            return
        event = msgspec.convert(fields, ConsoleEvent)
        if event.tags is None or event.deleted or event.automatic or event.decision in tracked.undo:
            return
        # A confirmation that does not say what was shown only adds, and `[]` takes that back.
        undoes = event.undoes or (None if event.decision or event.tags else "")
        if undoes is not None:
            write = PendingWrite(decision=event.decision or "undo", undoes=undoes)
        else:
            wanted = dict.fromkeys(map(tag_key, event.removed or ()), False)
            added = event.tags if event.added is None else event.added
            wanted |= dict.fromkeys(map(tag_key, added), True)
            write = PendingWrite(wanted, event.decision or "")
        tracked.decide(write)
        self._state.put(id, tracked)
        self._state.plan_visit(id, URGENT)

    def _take_prediction(self, id: str, tracked: Tracked, fields: dict[str, Any]) -> None:
        if tracked.is_settled or not tracked.is_open:
            return
        event, state = msgspec.convert(fields, PredictionEvent), self._state
        tracked.writes = []
        state.put(id, tracked)
        if event.confident:
            tracked.writes = [PendingWrite(dict.fromkeys(map(tag_key, event.confident), True))]
            state.plan_visit(id)
        elif self._is_outdated(event) and self._asked_again[id] < MAX_ASKED_AGAIN:
            self._asked_again[id] += 1
            tracked.forget_text()
            return state.plan_visit(id, time.time() + 2 ** self._asked_again[id])
        self._asked_again.pop(id, None)

    def _is_outdated(self, event: PredictionEvent) -> bool:
        """Whether the worker had failed, or had yet to load the model or the track records."""
        store, site = self._state.store, self._state.site
        if self._threshold is None:
            return False
        manifest, wanted = read_manifest(store, site), self._state.bookmark.model
        is_known_good = event.model in (wanted, manifest.id if manifest else None)
        if event.error or not (is_known_good or serial_number(event.model) > serial_number(wanted)):
            return True
        self._records = self._records or read_track_records(store, site, read_rules(store, site))
        probabilities = [each["probability"] for each in event.suggestions]
        return bool(self._records.confident(event.tags, probabilities, self._threshold))
