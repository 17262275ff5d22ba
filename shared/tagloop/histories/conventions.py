"""What is decided once for a file, so that every row of it is read alike."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from tagloop.histories import times
from tagloop.histories.fields import Fields, RawRow, find_fields, plain_name
from tagloop.histories.tag_cells import choose_separator, enclosed_tags

DISTINCT_TAG_LISTS = 5000
ROWS_FOR_ESCAPES = 200
CHARACTERS_OF_A_CELL = 10_000

_ESCAPED_MARKUP = re.compile(r"\s*&lt;(p|pre|h\d|ul|ol|div|blockquote)\b")


class Conventions:
    """Each answer reads ahead in the file, and only when a row first raises the question."""

    def __init__(self, records: Callable[[], Iterator[RawRow]]) -> None:
        self._records = records

    @cached_property
    def tag_separator(self) -> str | None:
        cells: set[str] = set()
        column = ""
        for fields, cell in self._cells("tags"):
            if enclosed_tags(cell) is None:
                cells.add(cell.strip())
                column = plain_name(fields.tags or "")
            if len(cells) >= DISTINCT_TAG_LISTS:
                break
        return choose_separator(cells, column)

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

    def _cells(self, *wanted: str) -> Iterator[tuple[Fields, str]]:
        for record in self._records():
            fields = find_fields(tuple(record.fields))
            for field in wanted:
                cell = record.fields.get(getattr(fields, field))
                if isinstance(cell, str) and cell:
                    yield fields, cell[:CHARACTERS_OF_A_CELL]
