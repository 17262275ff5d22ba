"""Pages of a topic, for sites without a Kafka client."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

import orjson

from tagloop.bus import Bus, Record, TopicReader
from tagloop.errors import InputError
from tagloop.events import EventError, check_site, parse_json, plain_event
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_console.redaction import Event, Redactor

_SECONDS_TO_FETCH = 10
_PAGE_BYTES = 4 * 2**20


class EventPages:
    """Only tagloop's own topics and its routes can be read: the cluster may hold others."""

    def __init__(self, settings: Settings, bus: Bus, store: Store) -> None:
        self._topics = settings.topics
        self._redactor = Redactor(settings.topics, bus, store)
        names = [*self._topics, *(route.topic for route in settings.routes)]
        self._locks = {name: threading.Lock() for name in names}
        self._readers: dict[str, TopicReader] = {}
        self._bus = bus

    def read(
        self, name: str, after: str, limit: int, sites: Collection[str] | None
    ) -> dict[str, Any]:
        """The next page of a topic, with only the events of `sites` unless that is None."""
        topic = name if name in self._locks else self._topics._asdict().get(name)
        if topic is None:
            raise EventError("topic", f"expected one of {', '.join(self._locks)}")
        with self._locks[topic]:
            if topic not in self._readers:
                self._readers[topic] = TopicReader(self._bus, topic)
            reader = self._readers[topic]
            _seek(reader, after)
            is_rejection = topic == self._topics.rejected

            def is_wanted(event: Event) -> bool:
                return sites is None or _site_of(event, is_rejection) in sites

            found = [] if after == "now" else _read_what_is_there(reader, limit, is_wanted)
            cursor = reader.cursor or "start"
        return {"events": _encoded(self._redactor.redact(found)), "cursor": cursor}

    def close(self) -> None:
        self._redactor.close()
        for reader in self._readers.values():
            reader.close()


def _seek(reader: TopicReader, after: str) -> None:
    if after == "now":
        return reader.seek_to_end()
    try:
        reader.seek("" if after == "start" else after)
    except InputError as error:
        raise EventError("after", str(error)) from None


def _read_what_is_there(
    reader: TopicReader, limit: int, is_wanted: Callable[[Event], bool]
) -> list[tuple[Record, Event]]:
    """No events must mean that there are none, and not that the bus was slow to send them."""
    ends = reader.ends(partial=True)  # the cursor keeps its place in an offline partition
    deadline = time.monotonic() + _SECONDS_TO_FETCH
    events: list[tuple[Record, Event]] = []
    size = 0
    while len(events) < limit and size < _PAGE_BYTES and not reader.reached(ends):
        if time.monotonic() > deadline:
            break
        fetched = _objects_in(reader.read(0.5, limit - len(events)), is_wanted)
        size += sum(len(record.value or b"") for record, _ in fetched)
        events += fetched
    return events


def _objects_in(
    records: list[Record], is_wanted: Callable[[Event], bool]
) -> list[tuple[Record, Event]]:
    """What is not a JSON object is left out here, and found among the rejections."""
    events = []
    for record in records:
        with contextlib.suppress(EventError):
            if isinstance(event := parse_json(record.value or b""), dict) and is_wanted(event):
                events.append((record, event))
    return events


def _encoded(events: list[Event]) -> list[orjson.Fragment]:
    encoded = []
    for event in events:
        with contextlib.suppress(orjson.JSONEncodeError):  # It is nested too deeply.
            encoded.append(orjson.Fragment(orjson.dumps(event)))
    return encoded


def _site_of(event: Event, is_rejection: bool) -> str | None:
    """The site that an event is about. None if it, or the record that it rejects, is unreadable."""
    with contextlib.suppress(EventError):
        about = parse_json(str(event.get("value")).encode()) if is_rejection else event
        if isinstance(about, dict):
            return check_site(plain_event(about).get("site"))
    return None
