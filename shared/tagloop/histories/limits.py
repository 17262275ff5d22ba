"""Bounds on what one row may make a reader hold in memory, however small its file is packed."""

from collections.abc import Iterator
from functools import partial
from typing import TextIO

from tagloop.events import MAX_EVENT_BYTES
from tagloop.histories.fields import UnreadableFileError

# A row that is somewhat larger than an event is read and skipped. Past this, reading stops.
MAX_ROW_CHARACTERS = 4 * MAX_EVENT_BYTES
MAX_DEPTH = 1024
# Each of these may begin a value, which takes some 70 bytes once it is parsed.
_VALUE_MARKS = ",;|\t[{="
_MAX_VALUES = 500_000
# Libraries unpack a workbook or a Parquet file before its rows can be measured. Real text packs
# about tenfold at best, so a large file that is packed far more tightly is refused unread.
MAX_PACKING, ALWAYS_UNPACKED_BYTES = 100, 32 << 20


class RowLimitError(UnreadableFileError):
    """A row that is too large or too deeply nested to read. The message names its place."""


class RowLimit:
    """Measures the text that has been read for the current row."""

    def __init__(self, unit: str = "line", number: int = 1) -> None:
        self._unit = unit
        self.start(number)

    def start(self, number: int) -> None:
        """Begin again, for the row on this line or with this number."""
        self._number = number
        self.characters = self._values = 0

    def add(self, text: str) -> str:
        """Count more of the row, and return it."""
        self.characters += len(text)
        if self.characters > MAX_EVENT_BYTES:
            self._values += sum(map(text.count, _VALUE_MARKS))
            self.check_values(self._values)
        return text

    def check_values(self, values: int) -> None:
        if self.characters > MAX_ROW_CHARACTERS or values > _MAX_VALUES:
            raise self._error(f"far over the limit of {MAX_EVENT_BYTES:,} bytes for a row")

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH:,} levels deep")

    def lines(self, text: TextIO) -> Iterator[str]:
        """The lines of a text, each counted towards the current row."""
        return map(self.add, iter(partial(text.readline, MAX_ROW_CHARACTERS + 1), ""))

    def _error(self, problem: str) -> RowLimitError:
        return RowLimitError(f"{self._unit} {self._number}: {problem}")


def check_unpacked_size(packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * packed):
        raise UnreadableFileError(
            f"its {packed:,} bytes unpack to {unpacked:,}, which is over the limit of "
            f"{MAX_PACKING} times as many; if they are questions, give them as CSV or XML"
        )


def numbered_lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """The lines of a text in which each line is a row, numbered from 1."""
    limit = RowLimit()
    for number, line in enumerate(limit.lines(text), 1):
        yield number, line
        limit.start(number + 1)
