"""A file of questions."""

import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, cast

from tagloop.errors import InputError
from tagloop.histories import formats
from tagloop.histories.columns import Columns, listed
from tagloop.histories.conventions import Conventions
from tagloop.histories.fields import (
    Fields,
    Named,
    RawRow,
    UnreadableFileError,
    check_columns,
    find_fields,
    missing_columns,
    plain_name,
)
from tagloop.histories.limits import RowLimitError
from tagloop.histories.rows import NoTagsError, Row, RowReader
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

type Claim = Callable[[Mapping[str, Any]], bool]
type ColumnNames = Mapping[str, str | Sequence[str]]

ROWS_FOR_A_KIND = 200


class History:
    """The questions of a file in any known format, streamed in the file's order.

    Rows that hold no usable question are counted in `skipped`, and so are rows without tags unless
    `untagged` is set. `columns` names the column of any field. A file that is missing, damaged or
    ambiguous, or has no question in it, raises `InputError`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        untagged: bool = False,
        columns: ColumnNames | None = None,
    ) -> None:
        self._source = Source(path)
        self._asked = check_columns(columns)
        self.untagged = untagged
        # When set, rows without tags are neither yielded nor skipped: see `untagged_rows`.
        self.sets_untagged_aside = False
        self.name = self._source.name
        self.skipped = Skipped()
        self._columns = Columns(())
        self.tags_by_id: dict[str, list[str]] | None = None  # from a second file

    def __iter__(self) -> Iterator[Row]:
        return cast(Iterator[Row], self.entries(None))

    def entries(self, claim: Claim | None) -> Iterator[Row | RawRow]:
        """The rows, with each record that `claim` accepts left as the file has it."""
        with self._naming_errors():
            for entry in self._entries(claim, self.untagged or self.sets_untagged_aside):
                if not self.sets_untagged_aside or isinstance(entry, RawRow) or entry.tags:
                    yield entry

    def untagged_rows(self) -> Iterator[Row]:
        """Read the file again, for its rows without tags. The notes stay as they were."""
        notes = self.skipped, self._columns
        with self._naming_errors():
            yield from (
                row for row in cast(Iterator[Row], self._entries(None, True)) if not row.tags
            )
        self.skipped, self._columns = notes

    def report(self) -> str | None:
        """One line on the rows that were skipped, if any were."""
        return f"{self.name}: {self.skipped}" if self.skipped.count else None

    def notes(self) -> list[str]:
        """What to tell whoever had the file read: the columns used and left, and rows skipped."""
        columns = self._columns.describe(self._format.sheets_left)
        return list(filter(None, [columns and f"{self.name}: {columns}", self.report()]))

    def column_names(self) -> str:
        with self._naming_errors():
            records = islice(self._records(Skipped()), ROWS_FOR_A_KIND)
            return listed(key for record in records for key in record.fields) or "none"

    def holds_only_tags(self) -> bool:
        """Whether the rows have an id and tags but no text, to be joined to another file's."""
        rows = 0
        with self._naming_errors():
            for fields, values in islice(self._matched(), ROWS_FOR_A_KIND):
                # A backup has such lines too, and a site's list of tags has their ids and counts.
                is_other = not {"backup", "count"}.isdisjoint(map(plain_name, values))
                if fields.has_text or not (fields.id and fields.tags) or is_other:
                    return False
                rows += 1
        return rows > 0

    def ids_and_tags(self) -> Iterator[tuple[str, Sequence[str]]]:
        """The rows of a file that `holds_only_tags`."""
        with self._naming_errors():
            # Beside `issue_id` and the like, `id` only numbers the rows.
            _, first = next(self._matched())
            other_id = find_fields(tuple(key for key in first if plain_name(key) != "id")).id
            if other_id and "id" not in dict(self.named):
                self.named += (("id", other_id),)
            reader = self._reader()
            for number, record in enumerate(self._records(self.skipped)):
                try:
                    yield from reader.read_tags(record, number)
                except InputError as error:
                    self._skip(record, error)

    @cached_property
    def _format(self) -> formats.Format:
        return formats.detect(self._source, self._asked)

    @cached_property
    def named(self) -> Named:
        """The named columns that this file has. Another file of the command may have the rest."""
        missing = self._asked
        with self._naming_errors():
            for record in self._records(Skipped()) if missing else ():
                if not (missing := missing_columns(missing, record.fields)):
                    break
        return tuple(pair for pair in self._asked if pair not in missing)

    def _records(self, skipped: Skipped) -> Iterator[RawRow]:
        return self._format.records(self._source, self._asked, skipped)

    def _matched(self) -> Iterator[tuple[Fields, Mapping[str, Any]]]:
        for _, values in self._records(Skipped()):
            yield find_fields(tuple(values), self.named), values

    def _reader(self) -> RowReader:
        self.skipped, self._columns = Skipped(self._format.unit), Columns(self.named)
        return RowReader(
            Conventions(self._matched),
            self._columns,
            self._format.is_table,
            self._source.modified(),
            self.tags_by_id,
        )

    def _entries(self, claim: Claim | None, untagged: bool) -> Iterator[Row | RawRow]:
        reader = self._reader()
        found = False
        for number, record in enumerate(self._records(self.skipped)):
            try:
                if claim and claim(record.fields):
                    entry: Row | RawRow | None = record
                else:
                    entry = reader.read(record, number, untagged)
            except InputError as error:
                self._skip(record, error)
                continue
            found = True
            if entry is not None:
                yield entry
        if not found:
            raise UnreadableFileError(f"no question in it{self._why_none()}")

    def _skip(self, record: RawRow, error: InputError) -> None:
        if not isinstance(error, UnreadableFileError):
            return self.skipped.add(str(error), record.line, isinstance(error, NoTagsError))
        # What is met while reading ahead names its own place.
        if error.__cause__ or isinstance(error, RowLimitError):
            raise error
        raise UnreadableFileError(f"{self._format.unit} {record.line}: {error}") from error

    def _why_none(self) -> str:
        if not self.skipped.count:
            return ""
        if self.holds_only_tags():
            return ": it has ids and tags but no text, so give it beside the file of questions"
        if not (columns := self._columns.describe()):
            columns = f"its columns are {self.column_names()}"
        advice = "name other columns with --column FIELD=NAME"
        if self.skipped.untagged:
            advice += ", or have untagged questions tagged with `tagloop import --ask`"
        return f"; {self.skipped}; {columns}; {advice}"

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except UnreadableFileError as error:
            raise InputError(f"{self.name}: {error}") from error
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 20]
            raise InputError(
                f"{self.name}: not {error.encoding.upper()} text near {near!r}; "
                'save it as UTF-8 (in Excel, as "CSV UTF-8")'
            ) from error
        except (EOFError, zlib.error) as error:
            raise InputError(f"{self.name}: the gzip data is damaged or cut short") from error
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror or error}") from error


def oldest_first(rows: Iterable[Row]) -> list[Row]:
    """Sort by when questions were asked. Rows without a time come first, and ties keep order."""

    def asked(row: Row) -> float:
        time = row.at if row.created is None else row.created
        return -math.inf if time is None else time

    return sorted(rows, key=asked)
