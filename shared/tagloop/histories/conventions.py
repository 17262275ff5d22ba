"""What is decided once for a file, so that every row of it is read alike."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from tagloop.histories import times
from tagloop.histories.fields import Fields, unnumbered
from tagloop.histories.tag_cells import (
    MANY_LISTS,
    choose_separator,
    enclosed_tags,
    words_move_freely,
)

DISTINCT_TAG_LISTS = 5000
ROWS_FOR_ESCAPES = 200
CHARACTERS_OF_A_CELL = 10_000

_ESCAPED_MARKUP = re.compile(r"\s*&lt;(p|pre|h\d|ul|ol|div|blockquote)\b")


class TagRows(NamedTuple):
    """The rows that only add a tag to an earlier one. Rows are numbered in the file, from 0."""

    more_tags: dict[int, list[Any]]  # by the number of the question's first row
    joined: set[int]


class Conventions:
    """Each answer reads ahead in the file, and only when a row first raises the question."""

    def __init__(self, records: Callable[[], Iterator[tuple[Fields, Mapping[Any, Any]]]]) -> None:
        self._records = records
        self._lists: dict[str, set[str]] = {}
        self._separators: dict[str, str | None] = {}

    def tag_separator(self, key: str) -> str | None:
        """What sets tags apart in a column, and in those that repeat its name."""
        if key not in self._separators:
            self._separators[key] = choose_separator(self._bare_lists(key), unnumbered(key))
        return self._separators[key]

    def _bare_lists(self, key: str) -> set[str]:
        column = unnumbered(key)
        if column not in self._lists:
            cells = self._lists[column] = set()
            is_column: dict[str, bool] = {}
            for other, cell in self._cells("tags"):
                if other not in is_column:
                    is_column[other] = unnumbered(other) == column
                if is_column[other] and enclosed_tags(cell) is None:
                    cells.add(cell.strip())
                if len(cells) >= DISTINCT_TAG_LISTS:
                    break
        return self._lists[column]

    @cached_property
    def tag_rows(self) -> TagRows | None:
        """None, unless the file has one row for each tag.

        Such a row repeats the id of an earlier one, and repeats or leaves out its text and times.
        Where cells hold lists, a repeated id is instead a later version of the question.
        """
        found = TagRows({}, set())
        first_rows: dict[object, tuple[int, int]] = {}
        key, is_singular, may_be_lists, has_text = "", False, False, False
        for number, (fields, values) in enumerate(self._records()):
            if fields.tags is None:
                continue
            if fields.tags != key:
                key, is_singular = fields.tags, unnumbered(fields.tags) == "tag"
            tag = values[key]
            if fields.more_tags or not (fields.id or is_singular) or _is_list(tag):
                return None
            if not is_singular and self.tag_separator(key) not in (None, " "):
                return None
            if not (may_be_lists or is_singular) and isinstance(tag, str) and " " in tag.strip():
                may_be_lists = self.tag_separator(key) == " "
                if may_be_lists and words_move_freely(self._bare_lists(key)):
                    return None
            has_text = has_text or fields.has_text
            keys = (fields.title, fields.body, fields.at, fields.edited, fields.created)
            rest = tuple(str(values.get(each) or "").strip() for each in keys if fields.has_text)
            id = str(values.get(fields.id) or "").strip() or hash(rest)
            first, known = first_rows.get(id, (None, 0))
            if first is not None and (known == hash(rest) or not any(rest)):
                found.more_tags.setdefault(first, []).append(tag)
                found.joined.add(number)
            else:
                first_rows[id] = number, hash(rest)
        if may_be_lists and len(found.joined) < max(MANY_LISTS, len(first_rows) / 4):
            return None
        return found if found.joined or (is_singular and not has_text) else None

    @cached_property
    def day_first(self) -> bool | None:
        """Whether 01/02/2024 is in February; None if no date in the file tells."""
        orders = (times.day_comes_first(cell) for _, cell in self._cells("at", "edited", "created"))
        return next((order for order in orders if order is not None), None)

    @cached_property
    def bodies_escaped(self) -> bool:
        """Whether a table still has the escapes of the XML that it was made from."""
        bodies = self._first_cells("body")
        return not any("<" in body for body in bodies) and (
            any(map(_ESCAPED_MARKUP.match, bodies)) or self._tags_escaped
        )

    @cached_property
    def titles_escaped(self) -> bool:
        return (self.bodies_escaped or self._tags_escaped) and not any(
            "<" in title for title in self._first_cells("title")
        )

    @cached_property
    def _tags_escaped(self) -> bool:
        return any(cell.lstrip().startswith("&lt;") for cell in self._first_cells("tags"))

    def _first_cells(self, field: str) -> list[str]:
        return [cell for _, cell in islice(self._cells(field), ROWS_FOR_ESCAPES)]

    def _cells(self, *wanted: str) -> Iterator[tuple[str, str]]:
        """The key and the text of each cell of these fields."""
        for fields, values in self._records():
            for field in wanted:
                for key in fields.keys_of(field):
                    if isinstance(cell := values[key], str) and cell:
                        yield key, cell[:CHARACTERS_OF_A_CELL]


def _is_list(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) > CHARACTERS_OF_A_CELL or bool(enclosed_tags(cell))
    return isinstance(cell, list)
