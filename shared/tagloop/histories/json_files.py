"""JSON Lines, JSON arrays, and pages of the Stack Exchange API."""

import html
import json
from collections.abc import Iterator
from typing import Any, TextIO

import ijson
import orjson

from tagloop.events import EventError, plain_event
from tagloop.histories.fields import RawRow, UnreadableFileError
from tagloop.histories.limits import RowLimit, numbered_lines
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

_CHUNK_CHARACTERS = 1 << 18


def read_lines(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        for number, line in numbered_lines(text):
            try:
                value = _parse_line(line)
            except (ValueError, RecursionError):
                if line.strip():
                    skipped.add("not JSON", number)
                continue
            for item in _items(value):
                yield from _record(item, number, skipped)


def _parse_line(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        # Joined files keep their byte-order marks, and Python writes an empty cell as NaN.
        return json.loads(line.removeprefix("\ufeff"), parse_constant=lambda _: None)


def read_documents(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    """The questions of JSON arrays, pages and single objects, however they are laid out."""
    number, limit = 0, RowLimit("item")
    with source.text() as text:
        try:
            for value in _values(text, limit):
                for item in _items(value):
                    number += 1
                    yield from _record(item, number, skipped)
                limit.start(number + 1)
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0]
            raise UnreadableFileError(f"not valid JSON after item {number}: {cause}") from error


def _values(text: TextIO, limit: RowLimit) -> Iterator[Any]:
    """Each member of an outermost array or of a page's `items`, and each outermost object.

    `ijson.items` would do this, but its memory grows with the square of the nesting.
    """
    parents: list[Any] = []  # None stands for an array whose members are yielded, not kept
    key = ""
    for event, value in ijson.basic_parse(
        _Utf8(text, limit), _CHUNK_CHARACTERS, multiple_values=True, use_float=True
    ):
        if event == "map_key":
            key = value
            continue
        if event in ("end_map", "end_array"):
            value = parents.pop()
            if value is not None and (not parents or parents[-1] is None):
                yield value
            continue
        opens = event in ("start_map", "start_array")
        if opens:
            value = {} if event == "start_map" else []
        parent = parents[-1] if parents else None
        if isinstance(parent, dict):
            parent[key] = value
        elif parent is not None:
            parent.append(value)
        elif not opens:
            yield value
        if opens:
            holds_rows = event == "start_array" and (
                not parents or (len(parents) == 1 and key == "items" and _is_page(parent))
            )
            parents.append(None if holds_rows else value)
            limit.check_depth(len(parents))


def _record(item: object, number: int, skipped: Skipped) -> Iterator[RawRow]:
    if not isinstance(item, dict):
        return skipped.add("not a JSON object", number)
    try:
        fields = plain_event(item)
    except EventError as error:
        return skipped.add(str(error), number)
    yield RawRow(number, fields)


def _items(value: Any) -> list[Any]:
    """The questions of a page, or the value itself."""
    if not isinstance(value, dict):
        return [value]
    if "error_message" in value and "error_id" in value:
        raise UnreadableFileError(f"this is the API's error page: {value['error_message']!r}")
    return list(map(_unescaped, value["items"] if _is_page(value) else [value]))


def _is_page(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("items"), list) and "title" not in value


def _unescaped(item: Any) -> Any:
    """The Stack Exchange API escapes titles and Markdown as if they were HTML."""
    if isinstance(item, dict) and "question_id" in item:
        for key in ("title", "body_markdown"):
            if isinstance(item.get(key), str):
                item[key] = html.unescape(item[key])
    return item


class _Utf8:
    """Text as the bytes that ijson wants."""

    def __init__(self, text: TextIO, limit: RowLimit) -> None:
        self._text = text
        self._limit = limit

    def read(self, size: int) -> bytes:
        return self._limit.add(self._text.read(size)).encode()
