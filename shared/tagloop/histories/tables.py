"""CSV and TSV, as exports and spreadsheets write them."""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tagloop.histories.fields import Fields, RawRow, UnreadableFileError, find_fields, plain_name
from tagloop.histories.limits import MAX_ROW_CHARACTERS, RowLimit
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

SEPARATORS = ",\t;|"
HEADER_WITHIN_LINES = 30
HEADER_WITHIN_CHARACTERS = 1 << 16
DATABASE_NULLS = ("NULL", "\\N")


class Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]

    @property
    def fields(self) -> Fields:
        return find_fields(tuple(self.columns))

    @property
    def known_columns(self) -> int:
        return sum(key is not None for key in self.fields)


def find_header(head: str) -> Header | None:
    """The first line that names text and tags, else text and another field, else text alone."""
    headers = []
    for number, line in enumerate(head.split("\n")[:HEADER_WITHIN_LINES], 1):
        readings = [Header(number, separator, _cells(line, separator)) for separator in SEPARATORS]
        header = max(readings, key=lambda reading: reading.known_columns)
        if header.fields.has_text:
            headers.append(header)
    return max(
        headers, key=lambda each: (bool(each.fields.tags), each.known_columns > 1), default=None
    )


def read(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        header = find_header(text.read(HEADER_WITHIN_CHARACTERS))
    assert header is not None, "the format was chosen for its header"
    _refuse_repeated_columns(header)
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    try:
        yield from _records(source, header, skipped, _quoting(source, header))
    except csv.Error as error:
        raise UnreadableFileError(str(error)) from error


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _refuse_repeated_columns(header: Header) -> None:
    names = list(map(plain_name, header.columns))
    for key in header.fields:
        if key is not None and names.count(plain_name(key)) > 1:
            raise UnreadableFileError(f"line {header.line}: two columns are named {key!r}")


def _quoting(source: Source, header: Header) -> bool:
    """Whether quotes enclose fields. Spreadsheets quote in TSV; databases and scripts do not."""
    if header.separator != "\t":
        return True
    try:
        for _ in _rows(source, header, quoted=True):
            pass
    except csv.Error:
        if all(len(cells) in (0, len(header.columns)) for _, cells in _rows(source, header, False)):
            return False
    return True


def _rows(source: Source, header: Header, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row below the header, and the line on which it starts."""
    limit = RowLimit()
    with source.text() as text:
        reader = csv.reader(
            islice(limit.lines(text), header.line, None),
            delimiter=header.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,  # or an unclosed quote would swallow the rows after it
        )
        line = header.line + 1
        limit.start(line)
        try:
            for cells in reader:
                yield line, cells
                line = header.line + reader.line_num + 1
                limit.start(line)
        except csv.Error as error:
            raise csv.Error(
                f"line {line}: a quote is out of place or not closed ({error})"
            ) from error


def _records(source: Source, header: Header, skipped: Skipped, quoted: bool) -> Iterator[RawRow]:
    width, fields = len(header.columns), header.fields
    for line, cells in _rows(source, header, quoted):
        if not any(map(str.strip, cells)) or (width > 1 and cells[1:] == header.columns[1:]):
            continue  # an empty row, or the header again where two exports were joined
        if any(map(str.strip, cells[width:])):
            skipped.add("more cells than the header has columns", line)
        else:
            cells = ["" if cell in DATABASE_NULLS else cell for cell in cells]
            cells += [""] * (width - len(cells))
            row = dict(zip(header.columns, cells, strict=False))
            if fields.link:
                row = _linked(row[fields.link], fields) | row
            yield RawRow(line, row)


def _linked(cell: str, fields: Fields) -> dict[str, str]:
    """What a `Post Link` holds, under names that give way to the table's own columns."""
    with suppress(ValueError, TypeError, KeyError):
        post = json.loads(cell)
        return {fields.id or "id": str(post["id"]), fields.title or "title": post["title"]}
    return {fields.id or "id": cell}
