"""Tells a file that is plainly not JSON Lines from JSON Lines with some bad lines."""

import json
from typing import Any

from tagloop.errors import InputError
from tagloop.histories import formats, json_files, nested, tables

LINES_JUDGED = 100
ADVICE = {
    "questions": "To have a history's untagged questions tagged, use `tagloop import --ask`",
    "confirmations": "To load tagged questions from any history, use `tagloop import`",
}


def refuse_other_formats(name: str, first_lines: list[bytes], topic: str) -> None:
    if kind := _other_format([line for line in first_lines if line.strip()][:LINES_JUDGED]):
        raise InputError(
            f"{name} is {kind}, but send takes JSON Lines in UTF-8, so nothing was sent. "
            + ADVICE[topic]
        )


def _other_format(raw_lines: list[bytes]) -> str | None:
    if not raw_lines:
        return None
    if packed := formats.PACKED.get(raw_lines[0][:4]):
        return packed
    if not json.detect_encoding(raw_lines[0]).startswith("utf-8"):
        return "UTF-16 text"
    lines = [line.decode("utf-8-sig", "replace") for line in raw_lines]
    values = list(map(_values, lines))
    objects = [line[0] for line in values if line and isinstance(line[0], dict)]
    if objects and all(map(_is_page, objects)):
        return "pages of an API"
    if 2 * len(objects) >= len(lines):
        return None
    found = formats.format_of_text("\n".join([*lines, ""]))
    if found is formats.JSON_DOCUMENTS and (not objects or not values[0]):
        return found.name
    if objects or found is formats.JSON_LINES:
        return None
    if found or any(values):
        return found.name if found else None
    if len(lines) > 1 and any(mark in lines[0] for mark in tables.SEPARATORS):
        return formats.TABLE.name
    return "plain text" if len(lines) > 2 and not any("{" in line for line in lines) else None


def _values(line: str) -> list[Any]:
    try:
        return json_files.parse_line(line)
    except ValueError, RecursionError:
        return []


def _is_page(value: dict[str, Any]) -> bool:
    try:
        return bool(nested.list_likeness(nested.questions_inside(value, ()) or [], ()))
    except InputError:  # it holds several lists of questions
        return True
