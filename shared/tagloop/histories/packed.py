"""Excel workbooks, Parquet files and 7z archives, each read by a library."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from importlib import import_module
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from tagloop.histories import tables
from tagloop.histories.fields import Named, RawRow, UnreadableFileError
from tagloop.histories.limits import RowLimit, check_unpacked_size
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

SHEET_ROWS = 1 << 20  # the most that Excel allows
PARQUET_BATCH_ROWS, PARQUET_BATCH_BYTES = 256, 128 << 20
DUMP_MEMBER = "posts.xml"


def unpack_sheet(source: Source, named: Named) -> list[str]:
    """Replace a workbook by its best sheet, as CSV. Returns the other sheets that have a table."""
    import openpyxl

    with source.binary() as file, _reading("a workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        members = zipfile.ZipFile(file).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise UnreadableFileError(
                "this is a zip archive, not an Excel workbook; unpack it, or save it as .xlsx"
            )
        check_unpacked_size(source.size(), sum(member.file_size for member in members))
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = {}
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs write wrong ones
                head = io.StringIO()
                _write_csv(islice(sheet.values, tables.HEADER_WITHIN_LINES), head)
                if header := tables.find_header(head.getvalue(), named):
                    headers[sheet] = header
            best = max(headers, key=lambda sheet: headers[sheet].rank, default=sheets[0])
            with source.replacement() as copy, io.TextIOWrapper(copy, "utf-8", newline="") as text:
                _write_csv(islice(best.values, SHEET_ROWS), text)
            return [sheet.title for sheet in headers if sheet is not best]


def _write_csv(rows: Iterable[tuple[Any, ...]], text: io.TextIOBase) -> None:
    from openpyxl.utils.escape import unescape

    def spell(cell: Any) -> str:
        if isinstance(cell, str):
            return limit.add(unescape(cell))  # many cells can share one long string
        if isinstance(cell, float) and cell.is_integer():
            return str(int(cell))
        return "" if cell is None else cell.isoformat() if isinstance(cell, date) else str(cell)

    writer, limit = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL), RowLimit("row")
    for number, row in enumerate(rows, 1):
        limit.start(number)
        writer.writerow(map(spell, row))


def unpack_dump(source: Source) -> None:
    """Replace a 7z archive by its `Posts.xml`, or by its only file."""
    py7zr = _optional("py7zr", "7z")
    with source.binary() as file, _reading("a 7z archive"), py7zr.SevenZipFile(file) as archive:
        members = [member for member in archive.list() if not member.is_directory]
        posts = [m for m in members if PurePosixPath(m.filename).name.lower() == DUMP_MEMBER]
        if len(posts or members) != 1:
            raise UnreadableFileError("this 7z archive does not hold one Posts.xml")
        (member,) = posts or members
        check_unpacked_size(source.size(), member.uncompressed)
        with source.replacement() as copy:

            class Writer:
                """Takes the member's bytes, so that no name in the archive becomes a path."""

                def create(self, _name: str) -> Any:
                    return copy

            archive.extract(targets=[member.filename], factory=Writer())


def read_parquet(source: Source, named: Named, skipped: Skipped) -> Iterator[RawRow]:
    parquet = _optional("pyarrow.parquet", "parquet")
    with source.binary() as file, _reading("a Parquet file"):
        table = parquet.ParquetFile(file)
        groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
        check_unpacked_size(source.size(), sum(group.total_byte_size for group in groups))
        number = 0
        for index, group in enumerate(groups):
            values = sum(group.column(at).num_values for at in range(group.num_columns))
            RowLimit("row", number + 1).check_values(values // max(group.num_rows, 1))
            # At worst, every row of a batch repeats one value that is as large as the whole group.
            rows = max(
                1, min(PARQUET_BATCH_ROWS, PARQUET_BATCH_BYTES // (group.total_byte_size + 1))
            )
            for batch in table.iter_batches(rows, [index], use_threads=False):
                for values in batch.to_pylist():
                    number += 1
                    yield RawRow(number, {key: _plain(value) for key, value in values.items()})


def _plain(value: Any) -> Any:
    """A typed value as JSON would have it."""
    if isinstance(value, float):
        return None if value != value else value
    if value is None or isinstance(value, str | int | list | dict):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # a row that is not UTF-8 is then skipped
    return value.isoformat() if isinstance(value, date) else str(value)


def _optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise UnreadableFileError(
            f"reading this format needs a further package: pip install 'tagloop[{extra}]'"
        ) from error


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """The libraries raise errors of many kinds on a damaged file."""
    try:
        yield
    except UnreadableFileError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise UnreadableFileError(f"cannot be read as {what}: {cause}") from error
