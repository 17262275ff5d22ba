"""Questions as events, in the numbers and sizes that a part needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import orjson

from tagloop.bus import Message
from tagloop.events import event_key
from tagloop.histories import read_history

type Event = dict[str, Any]

LARGE_BODY = 1_000_000  # characters


def read_events(corpus: Path, split: str = "test") -> list[Event]:
    return [
        {"id": row.id, "title": row.title, "body": row.body, "tags": list(row.tags)}
        for row in read_history([corpus / f"{split}.jsonl.gz"])
    ]


def renumbered(events: Sequence[Event], number: int, prefix: str) -> Iterator[Event]:
    """The events over and over, each time as new questions."""
    for place, event in enumerate(islice(cycle(events), number)):
        yield event | {"id": f"{prefix}{place}"}


def with_large_body(events: Sequence[Event]) -> Event:
    """One question whose body is many questions' text."""
    text = "\n".join(event["body"] or event["title"] for event in events)
    return events[0] | {"body": (text * (1 + LARGE_BODY // len(text)))[:LARGE_BODY]}


def text_bytes(event: Event) -> int:
    return len(event["title"].encode()) + len(event["body"].encode())


def without(event: Mapping[str, Any], *fields: str) -> Event:
    return {name: value for name, value in event.items() if name not in fields}


def as_question(event: Event) -> Event:
    return without(event, "tags")


def as_confirmation(event: Event) -> Event:
    return without(event, "title", "body")


def message(event: Event) -> Message:
    return event_key(event.get("site", "default"), event["id"]), orjson.dumps(event)


def write_events(path: Path, events: Iterable[Event]) -> Path:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(event) + b"\n" for event in events)
    return path
