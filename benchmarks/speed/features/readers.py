"""Reading a history in each format, beside the library that only parses it."""

import csv
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import orjson

from benchmarks.speed.features.site import Site, Timing
from benchmarks.speed.inputs import Event, write_events
from benchmarks.speed.measures import timed
from tagloop.histories import History

ROWS = 1000
_START = datetime(2020, 1, 1, tzinfo=UTC)


class Format(NamedTuple):
    write: Callable[[Path, list[Event]], object]
    peer: str
    parse: Callable[[Path], Iterable[Any]]


def measure(site: Site) -> Iterator[Timing]:
    events = [
        event | {"id": str(number), "created": _START + timedelta(minutes=97 * number % 10**6)}
        for number, event in enumerate(site.history[: site.grown(ROWS)], 1)
    ]
    for number, (name, (write, peer, parse)) in enumerate(FORMATS.items()):
        path = site.folder / f"history-{number}{'.xlsx' * (write is _write_workbook)}"
        write(path, events)
        assert sum(1 for _ in History(path)) == len(events), name
        ours = timed(deque, History(path), 0)
        theirs = timed(lambda: deque(parse(path), 0))  # noqa: B023
        yield Timing(f"reading {name}", ours, peer, theirs, True)


def _flat(events: list[Event], dates: str = "%Y-%m-%d %H:%M:%S") -> Iterator[list[str]]:
    yield ["Id", "Title", "Body", "Tags", "Created"]
    for each in events:
        text = each["title"], each["body"], ", ".join(each["tags"])
        yield [each["id"], *text, each["created"].strftime(dates)]


def _write_table(path: Path, rows: Iterable[list[str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _write_tag_rows(path: Path, events: list[Event]) -> None:
    _write_table(path, _flat([each | {"tags": [tag]} for each in events for tag in each["tags"]]))


def _parse_table(path: Path) -> Iterator[Any]:
    with path.open(newline="") as file:
        yield from csv.DictReader(file)


def _parse_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from map(orjson.loads, file)


def as_issue(event: Event) -> Event:
    """A question as GitHub's API gives it, with some of the fields that nobody reads."""
    number, url = int(event["id"]), f"https://example.org/owner/name/issues/{event['id']}"
    links = {f"{name}_url": f"{url}/{name}" for name in ("html", "labels", "comments", "events")}
    return {
        "number": number,
        "title": event["title"],
        "body": event["body"],
        "labels": [{"id": 1, "name": tag, "color": "ededed"} for tag in event["tags"]],
        "state": "closed" if event["tags"] else "open",
        "user": {"login": "ann", "id": 1, "type": "User", **links},
        **dict.fromkeys(("created_at", "updated_at"), _START + timedelta(minutes=number)),
        **links,
    }


def _write_issues(path: Path, events: list[Event]) -> None:
    path.write_bytes(orjson.dumps(list(map(as_issue, events)), option=orjson.OPT_INDENT_2))


def _write_dump(path: Path, events: list[Event]) -> None:
    posts = ElementTree.Element("posts")
    for each in events:
        tags, created = "".join(f"<{tag}>" for tag in each["tags"]), each["created"].isoformat()
        text = {"Title": each["title"], "Body": each["body"], "Tags": tags}
        row = {"Id": each["id"], "PostTypeId": "1", "CreationDate": created, **text}
        ElementTree.SubElement(posts, "row", row).tail = "\n"
    ElementTree.ElementTree(posts).write(path)


def _write_labelled(path: Path, events: list[Event]) -> None:
    with path.open("w") as file:
        for each in events:
            labels = (f"__label__{tag}" for tag in each["tags"])
            print(*labels, each["title"], *each["body"].split(), file=file)


def _parse_labelled(path: Path) -> Iterator[Any]:
    with path.open() as file:
        yield from map(str.split, file)


def _write_workbook(path: Path, events: list[Event]) -> None:
    book = import_module("openpyxl").Workbook(write_only=True)
    deque(map(book.create_sheet().append, _flat(events)), 0)
    book.save(path)


def _parse_workbook(path: Path) -> Iterator[Any]:
    yield from import_module("openpyxl").load_workbook(path, read_only=True).active.values


def _write_parquet(path: Path, events: list[Event]) -> None:
    table = import_module("pyarrow").Table.from_pylist(events)
    import_module("pyarrow.parquet").write_table(table, path)


def _parse_parquet(path: Path) -> Iterator[Any]:
    yield from import_module("pyarrow.parquet").read_table(path, use_threads=False).to_pylist()


FORMATS = {
    "JSON Lines": Format(write_events, "`orjson`", _parse_lines),
    "an API's JSON": Format(_write_issues, "`json`", lambda path: json.loads(path.read_bytes())),
    "CSV": Format(lambda path, events: _write_table(path, _flat(events)), "`csv`", _parse_table),
    "CSV with Jira's dates": Format(
        lambda path, events: _write_table(path, _flat(events, "%d/%b/%y %I:%M %p")),
        "`csv`",
        _parse_table,
    ),
    "CSV with a row for each tag": Format(_write_tag_rows, "`csv`", _parse_table),
    "`Posts.xml`": Format(_write_dump, "`ElementTree`", ElementTree.iterparse),
    "fastText's lines": Format(_write_labelled, "`str.split`", _parse_labelled),
    "a workbook": Format(_write_workbook, "`openpyxl`", _parse_workbook),
    "Parquet": Format(_write_parquet, "`pyarrow`", _parse_parquet),
}
