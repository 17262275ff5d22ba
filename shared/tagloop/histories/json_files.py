"""JSON Lines, JSON arrays, and pages of the Stack Exchange API."""

import html
import json
from collections.abc import Iterator
from typing import Any, TextIO

import ijson
import orjson

from tagloop.histories.fields import RawRow, UnreadableFileError
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source


def read_lines(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        for number, line in enumerate(text, 1):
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


def read_array(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    return _read_values(source, skipped, "item")


def read_documents(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    return _read_values(source, skipped, "")


def _read_values(source: Source, skipped: Skipped, prefix: str) -> Iterator[RawRow]:
    number = 0
    with source.text() as text:
        try:
            for value in ijson.items(_Utf8(text), prefix, multiple_values=True, use_float=True):
                for item in _items(value):
                    number += 1
                    yield from _record(item, number, skipped)
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0]
            raise UnreadableFileError(f"not valid JSON after item {number}: {cause}") from error


def _record(item: object, number: int, skipped: Skipped) -> Iterator[RawRow]:
    if isinstance(item, dict):
        yield RawRow(number, item)
    else:
        skipped.add("not a JSON object", number)


def _items(value: Any) -> list[Any]:
    """The questions of a page, or the value itself."""
    if not isinstance(value, dict):
        return [value]
    if "error_message" in value and "error_id" in value:
        raise UnreadableFileError(f"this is the API's error page: {value['error_message']!r}")
    is_page = isinstance(value.get("items"), list) and "title" not in value
    return list(map(_unescaped, value["items"] if is_page else [value]))


def _unescaped(item: Any) -> Any:
    """The Stack Exchange API escapes titles and Markdown as if they were HTML."""
    if isinstance(item, dict) and "question_id" in item:
        for key in ("title", "body_markdown"):
            if isinstance(item.get(key), str):
                item[key] = html.unescape(item[key])
    return item


class _Utf8:
    """Text as the bytes that ijson wants."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()
