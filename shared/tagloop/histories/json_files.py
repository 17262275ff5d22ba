"""JSON Lines, JSON arrays, and the pages of an API."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO, cast

import ijson
import orjson

from tagloop.events import MAX_EVENT_BYTES, EventError, plain_event
from tagloop.histories import nested
from tagloop.histories.fields import Named, RawRow, UnreadableFileError
from tagloop.histories.limits import RowLimit, numbered_lines
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

_CHUNK_CHARACTERS = 1 << 18
# Python writes an empty cell as NaN, and joined files keep their byte-order marks.
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


def read_lines(source: Source, named: Named, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        for number, line in numbered_lines(text):
            try:
                values = parse_line(line)
            except ValueError, RecursionError:
                skipped.add("not JSON", number)
                continue
            for item in _items(values, named):
                if isinstance(item, str):
                    skipped.add(item, number)
                else:
                    yield RawRow(number, item)


def parse_line(line: str) -> list[Any]:
    """The values on a line: one, unless pages were joined end to end."""
    try:
        return [orjson.loads(line)]
    except orjson.JSONDecodeError:
        values, end = [], 0
        while (gap := _BETWEEN_VALUES.match(line, end)) and gap.end() < len(line):
            value, end = _LENIENT.raw_decode(line, gap.end())
            values.append(value)
        return values


def read_documents(source: Source, named: Named, skipped: Skipped) -> Iterator[RawRow]:
    """The questions of JSON arrays, pages and single objects, however they are laid out."""
    number, limit = 0, RowLimit("item")
    with source.text() as text:
        try:
            for value in _values(text, named, limit):
                for item in _items([value], named):
                    number += 1
                    if isinstance(item, str):
                        skipped.add(item, number)
                    else:
                        yield RawRow(number, item)
                limit.start(number + 1)
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0]
            raise UnreadableFileError(f"not valid JSON after item {number}: {cause}") from error


def _values(text: TextIO, named: Named, limit: RowLimit) -> Iterator[Any]:
    """Each outermost object, and the questions of a page that is too large to hold whole.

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
            if value is None:
                continue
            if not parents or parents[-1] is None:
                yield value
            elif limit.characters > MAX_EVENT_BYTES and _is_page(parents, named):
                members, parents[-1] = parents[-1], None
                yield from members
                members.clear()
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
            parents.append(None if event == "start_array" and parent is None else value)
            limit.check_depth(len(parents))


def _is_page(parents: list[Any], named: Named) -> bool:
    """Whether the innermost of the open values is a list of questions, with only wrappers above."""
    *wrappers, members = parents
    return (
        isinstance(members, list)
        and len(wrappers) <= nested.MAX_WRAPPERS
        and not any(isinstance(each, list) or nested.is_row(each or {}, named) for each in wrappers)
        and bool(nested.list_likeness(members, named))
    )


def _items(values: list[Any], named: Named) -> Iterator[dict[str, Any] | str]:
    """Each question among the values, out of its arrays and pages, or the reason to skip one."""
    waiting = values[::-1]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
            continue
        if not isinstance(value, dict):
            yield "not a JSON object"
            continue
        if "error_message" in value and "error_id" in value:
            raise UnreadableFileError(f"this is the API's error page: {value['error_message']!r}")
        try:
            value = cast(dict[str, Any], plain_event(value))
        except EventError as error:
            yield str(error)
            continue
        if nested.likeness(value, named) is nested.Likeness.TAGGED:
            yield _unescaped(value)
        elif (questions := nested.questions_inside(value, named)) is not None:
            waiting += reversed(questions)
        else:
            yield _unescaped(nested.lifted(value, named))


def _unescaped(item: dict[str, Any]) -> dict[str, Any]:
    """The Stack Exchange API escapes titles and Markdown as if they were HTML."""
    if "question_id" in item:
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
