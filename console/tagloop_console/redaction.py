"""Keeping the text of deleted questions, which the bus still holds, out of event pages."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tagloop.bus import Bus, Partition, Position, Record, TopicReader
from tagloop.events import EventError
from tagloop.events.subject import subjects
from tagloop.ledger import Ledger, list_sites
from tagloop.ledger.sites import last_site_deletion
from tagloop.offsets import Offsets, positions_in
from tagloop.records import decode_record
from tagloop.store import Store
from tagloop.topics import Topics

type Event = dict[str, Any]
type Subject = tuple[str, str]  # a site and an id


class Redactor:
    def __init__(self, topics: Topics, bus: Bus, store: Store) -> None:
        self._topics = topics
        self._store = store
        self._lock = threading.Lock()
        self._readers = [TopicReader(bus, topic) for topic in topics.inputs]
        self._searched: dict[Partition, Position] = {}
        self._unread: dict[tuple[Partition, int], Subject] = {}  # deletions, by their place

    def redact(self, events: Sequence[tuple[Record, Event]]) -> list[Event]:
        """Return one topic's events, with a stub for each that may hold deleted text."""
        if not events or events[0][0].topic not in (*self._topics.inputs, self._topics.rejected):
            return [event for _, event in events]
        # A deletion passes from the bus to the ledger, so looking in that order cannot miss one.
        read = positions_in(Offsets(self._store).bookmark())
        deleted = self._unread_deletions(read)
        named = [subjects(record.key, record.value) for record, _ in events]
        ids = defaultdict(list)
        for site, id in set[Subject]().union(*named):
            ids[site].append(id)
        for site, own in ids.items():
            entries = zip(own, Ledger(self._store, site).get(own), strict=True)
            deleted.update((site, id) for id, entry in entries if entry.deleted)
        sites, site_deleted_at = set(list_sites(self._store)), last_site_deletion(self._store)

        def redacted(record: Record, event: Event, about: set[Subject]) -> Event:
            # The markers of a deleted site have gone with it, so all its text is withheld.
            has_no_site = bool(about) and sites.isdisjoint(site for site, _ in about)
            if record.topic == self._topics.rejected:
                stub = {name: event[name] for name in event if name != "value_base64"}
                is_gone = about & deleted or (has_no_site and record.timestamp <= site_deleted_at)
                return stub | {"value": "", "deleted": True} if is_gone else event
            for site, id in about & deleted:
                return {"site": site, "id": id, "deleted": True}
            if has_no_site and _is_read(record, read):
                return dict(zip(("site", "id"), min(about), strict=True))
            return event

        return [redacted(*each, about) for each, about in zip(events, named, strict=True)]

    def close(self) -> None:
        for reader in self._readers:
            reader.close()

    def _unread_deletions(self, read: dict[Partition, Position]) -> set[Subject]:
        """Find the deletions that no worker has read yet. Each record is searched only once."""
        with self._lock:
            for reader in self._readers:
                ends = reader.ends(partial=True)
                starts = {
                    each: _furthest(end, read.get(each), self._searched.get(each))
                    for each, end in ends.items()
                }
                if all(starts[each].offset >= end.offset for each, end in ends.items()):
                    continue
                reader.seek_to({each: start for each, start in starts.items() if start.offset})
                while not reader.reached(ends):
                    for record in reader.read(0.2, limit=5000):
                        self._note(record)
                self._searched |= ends
            found = set(self._unread.values())
            for partition, offset in list(self._unread):
                if partition in read and offset < read[partition].offset:
                    del self._unread[partition, offset]
            return found

    def _note(self, record: Record) -> None:
        with suppress(EventError):
            site, change = decode_record(record, self._topics.questions)
            if change.deleted:
                self._unread[Partition(record.topic, record.partition), record.offset] = (
                    site,
                    change.id,
                )


def _furthest(end: Position, *positions: Position | None) -> Position:
    offsets = (each.offset for each in positions if each and each.topic_id == end.topic_id)
    return Position(end.topic_id, max(offsets, default=0))


def _is_read(record: Record, read: dict[Partition, Position]) -> bool:
    position = read.get(Partition(record.topic, record.partition))
    return position is not None and record.offset < position.offset
