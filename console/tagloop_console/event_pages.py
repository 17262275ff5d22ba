"""Pages of a topic, for sites without a Kafka client."""

import contextlib
import threading
import time
from typing import Any

import orjson

from tagloop.bus import Bus, Record, TopicReader
from tagloop.errors import InputError
from tagloop.events import EventError, parse_json
from tagloop.settings import Settings

_SECONDS_TO_FETCH = 10
_PAGE_BYTES = 4 * 2**20


class EventPages:
    """Only tagloop's own topics and its routes can be read: the cluster may hold others."""

    def __init__(self, settings: Settings, bus: Bus) -> None:
        self._topics = settings.topics
        names = [*self._topics, *(route.topic for route in settings.routes)]
        self._locks = {name: threading.Lock() for name in names}
        self._readers: dict[str, TopicReader] = {}
        self._bus = bus

    def read(self, name: str, after: str, limit: int) -> dict[str, Any]:
        topic = name if name in self._locks else self._topics._asdict().get(name)
        if topic is None:
            raise EventError("topic", f"expected one of {', '.join(self._locks)}")
        with self._locks[topic]:
            if topic not in self._readers:
                self._readers[topic] = TopicReader(self._bus, topic)
            reader = self._readers[topic]
            _seek(reader, after)
            records = [] if after == "now" else _read_what_is_there(reader, limit)
            return {"events": _objects_in(records), "cursor": reader.cursor or "start"}

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()


def _seek(reader: TopicReader, after: str) -> None:
    if after == "now":
        return reader.seek_to_end()
    try:
        reader.seek("" if after == "start" else after)
    except InputError as error:
        raise EventError("after", str(error)) from None


def _read_what_is_there(reader: TopicReader, limit: int) -> list[Record]:
    """No records must mean that there are none, and not that the bus was slow to send them."""
    ends = reader.ends(partial=True)  # the cursor keeps its place in an offline partition
    deadline = time.monotonic() + _SECONDS_TO_FETCH
    records: list[Record] = []
    size = 0
    while len(records) < limit and size < _PAGE_BYTES and not reader.reached(ends):
        if time.monotonic() > deadline:
            break
        fetched = reader.read(0.5, limit - len(records))
        size += sum(len(record.value or b"") for record in fetched)
        records += fetched
    return records


def _objects_in(records: list[Record]) -> list[orjson.Fragment]:
    """What is not a JSON object is left out here, and found among the rejections."""
    events = []
    for record in records:
        with contextlib.suppress(EventError, orjson.JSONEncodeError):
            if isinstance(event := parse_json(record.value or b""), dict):
                events.append(orjson.Fragment(orjson.dumps(event)))
    return events
