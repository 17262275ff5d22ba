"""CSV and TSV, as exports and spreadsheets write them."""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tagloop.histories.fields import (
    Fields,
    Named,
    RawRow,
    UnreadableFileError,
    distinct_keys,
    likely_fields,
    plain_name,
)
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
    named: Named

    @property
    def fields(self) -> Fields:
        return likely_fields(tuple(self.keys), self.named)

    @property
    def keys(self) -> list[str]:
        return distinct_keys(self.columns)

    @property
    def known_columns(self) -> int:
        return sum(map(bool, self.fields))

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        fields = self.fields
        return bool(fields.tags), fields.has_text, self.known_columns > 1


def find_header(head: str, named: Named = ()) -> Header | None:
    """The first line that names text and tags, else text and another field, else text alone.

    A table of ids and tags has no text.
    """
    headers = []
    for number, line in enumerate(head.split("\n")[:HEADER_WITHIN_LINES], 1):
        readings = [Header(number, mark, _cells(line, mark), named) for mark in SEPARATORS]
        header = max(readings, key=lambda reading: reading.known_columns)
        if header.fields.has_text or (header.fields.id and header.fields.tags):
            headers.append(header)
    return max(headers, key=lambda header: header.rank, default=None)


def read(source: Source, named: Named, skipped: Skipped, by_row: bool = False) -> Iterator[RawRow]:
    """`by_row` numbers the rows as a spreadsheet does, and not by the lines on which they start."""
    with source.text() as text:
        header = find_header(text.read(HEADER_WITHIN_CHARACTERS), named)
    if header is None:
        raise UnreadableFileError("no question in it: no header has Title or Body")
    _refuse_repeated_columns(header)
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    try:
        rows = _rows(source, header, _quoting(source, header))
        if by_row:
            rows = enumerate((cells for _, cells in rows), header.line + 1)
        yield from _records(rows, header, skipped)
    except csv.Error as error:
        raise UnreadableFileError(str(error)) from error


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _refuse_repeated_columns(header: Header) -> None:
    names, fields = list(map(plain_name, header.columns)), header.fields
    for key in fields:
        if isinstance(key, str) and key != fields.tags and names.count(plain_name(key)) > 1:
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


def _records(
    rows: Iterator[tuple[int, list[str]]], header: Header, skipped: Skipped
) -> Iterator[RawRow]:
    keys, fields = header.keys, header.fields
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if _is_header_again(cells, header):
            # Two exports were joined. The second may repeat a column more or less often.
            header = header._replace(columns=[header.columns[0], *cells[1:]])
            keys = header.keys
        elif any(map(str.strip, cells[len(keys) :])):
            skipped.add("more cells than the header has columns", line)
        else:
            cells = ["" if cell in DATABASE_NULLS else cell for cell in cells]
            cells += [""] * (len(keys) - len(cells))
            row = dict(zip(keys, cells, strict=False))
            if fields.link:
                row = _linked(row[fields.link], fields) | row
            yield RawRow(line, row)


def _is_header_again(cells: list[str], header: Header) -> bool:
    # The first cell may have a byte-order mark.
    columns = header.columns
    return len(columns) > 1 and cells[1:2] == columns[1:2] and set(cells[1:]) == set(columns[1:])


def _linked(cell: str, fields: Fields) -> dict[str, str]:
    """What a `Post Link` holds, under names that give way to the table's own columns."""
    with suppress(ValueError, TypeError, KeyError):
        post = json.loads(cell)
        return {fields.id or "id": str(post["id"]), fields.title or "title": post["title"]}
    return {fields.id or "id": cell}
