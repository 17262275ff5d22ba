"""A file of questions."""

import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

from tagloop.errors import InputError
from tagloop.histories import formats
from tagloop.histories.conventions import Conventions
from tagloop.histories.fields import RawRow, UnreadableFileError
from tagloop.histories.limits import RowLimitError
from tagloop.histories.rows import Row, RowReader
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

Claim = Callable[[Mapping[str, Any]], bool]


class History:
    """The questions of a file in any known format, streamed in the file's order.

    Rows that hold no usable question are counted in `skipped`. A file that is missing, damaged or
    ambiguous, or has no question in it, raises `InputError`.
    """

    def __init__(self, path: str | os.PathLike[str], untagged: bool = False) -> None:
        self._source = Source(path)
        self._untagged = untagged
        self.name = self._source.name
        self.skipped = Skipped()

    def __iter__(self) -> Iterator[Row]:
        return cast(Iterator[Row], self.entries(None))

    def entries(self, claim: Claim | None) -> Iterator[Row | RawRow]:
        """The rows, with each record that `claim` accepts left as the file has it."""
        try:
            yield from self._entries(claim)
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

    def report(self) -> str | None:
        """One line on the rows that were skipped, if any were."""
        return f"{self.name}: {self.skipped}" if self.skipped.count else None

    def _entries(self, claim: Claim | None) -> Iterator[Row | RawRow]:
        file_format = formats.detect(self._source)
        self.skipped = Skipped(file_format.unit)
        conventions = Conventions(lambda: file_format.records(self._source, Skipped()))
        reader = RowReader(
            conventions, file_format.is_table, self._untagged, self._source.modified()
        )
        found = False
        for record in file_format.records(self._source, self.skipped):
            try:
                entry = record if claim and claim(record.fields) else reader.read(record)
            except UnreadableFileError as error:
                # What is met while reading ahead names its own place.
                if error.__cause__ or isinstance(error, RowLimitError):
                    raise
                raise UnreadableFileError(f"{file_format.unit} {record.line}: {error}") from error
            except InputError as error:
                self.skipped.add(str(error), record.line)
            else:
                found = True
                yield entry
        if not found:
            detail = f"; {self.skipped}" if self.skipped.count else ""
            raise UnreadableFileError(f"no question in it{detail}")


def read_history(
    paths: Iterable[str | os.PathLike[str]],
    report: Callable[[str], object] | None = None,
    untagged: bool = False,
) -> list[Row]:
    """Every row of the files, in their order. `report` is told of the rows that were skipped."""
    rows: list[Row] = []
    for path in paths:
        history = History(path, untagged)
        rows.extend(history)
        if report and (skipped := history.report()):
            report(skipped)
    return rows


def oldest_first(rows: Iterable[Row]) -> list[Row]:
    """Sort by when questions were asked. Rows without a time come first, and ties keep order."""

    def asked(row: Row) -> float:
        time = row.at if row.created is None else row.created
        return -math.inf if time is None else time

    return sorted(rows, key=asked)
