"""Tells the formats apart by how a file begins."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tagloop.events import MAX_EVENT_BYTES
from tagloop.histories import dump, fasttext, json_files, packed, tables
from tagloop.histories.fields import Named, RawRow, UnreadableFileError, find_fields
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

HEAD_CHARACTERS = 1 << 16


class Format(NamedTuple):
    name: str
    records: Callable[[Source, Named, Skipped], Iterator[RawRow]]
    unit: str = "line"
    is_table: bool = False
    sheets_left: tuple[str, ...] = ()


JSON_LINES = Format("JSON Lines", json_files.read_lines)
JSON_DOCUMENTS = Format("a JSON document", json_files.read_documents, unit="item")
DUMP = Format("XML", lambda source, _, skipped: dump.read(source, skipped))
FASTTEXT = Format("fastText's format", lambda source, _, skipped: fasttext.read(source, skipped))
TABLE = Format("a table", tables.read, is_table=True)
SHEET = Format("a workbook", partial(tables.read, by_row=True), unit="row", is_table=True)
PARQUET = Format("a Parquet file", packed.read_parquet, unit="row")

ZIP, OLD_WORKBOOK, SEVEN_ZIP, PARQUET_MAGIC = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"7z\xbc\xaf",
    b"PAR1",
)
PACKED = {
    ZIP: "a workbook or a zip archive",
    OLD_WORKBOOK: "an old or encrypted workbook",
    SEVEN_ZIP: "a 7z archive",
    PARQUET_MAGIC: PARQUET.name,
}

_ARRAY_START = re.compile(r"\s*(\[\s*)+(\{|null\b|\]\s*([\[\],]|\Z))")
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_OBJECT_ON_A_LINE = re.compile(r'^\{[ \t]*".*\}[ \t]*$', re.MULTILINE)
_OBJECT_OVER_LINES = re.compile(r"\s*\{(.*[\[{,])?[ \t]*\n")
_LIST_OVER_LINES = re.compile(r'"(\w+)"\s*:\s*\[[ \t]*\n')
_LIST_OF_OBJECTS = re.compile(r'"\s*:\s*\[\s*\{')
_XML_START = re.compile(r"\s*<(\?xml|!|posts\b)", re.IGNORECASE)


def detect(source: Source, named: Named) -> Format:
    """The file's format. A workbook or an archive is unpacked here, so ask only once."""
    with source.binary() as file:
        magic = file.read(4)
    if magic == PARQUET_MAGIC:
        return PARQUET
    if magic == OLD_WORKBOOK:
        raise UnreadableFileError(f"this is {PACKED[magic]}; save it as .xlsx, with no password")
    sheets_left = packed.unpack_sheet(source, named) if magic == ZIP else []
    if magic == SEVEN_ZIP:
        packed.unpack_dump(source)
    with source.text() as text:
        head = text.read(HEAD_CHARACTERS)
        if "\n" not in head[:-1]:
            head += text.read(MAX_EVENT_BYTES)  # to see whether a second line follows
    if not head.strip():
        raise UnreadableFileError("no question in it: the file is empty")
    if found := format_of_text(head, named):
        return SHEET._replace(sheets_left=tuple(sheets_left)) if magic == ZIP else found
    raise UnreadableFileError(
        "no question in it: expected JSON, Posts.xml, __label__ lines, or a table whose header "
        "has Title or Body (name other columns with --column title=NAME); "
        f"it begins {head.strip().splitlines()[0][:200]!r}"
    )


def format_of_text(head: str, named: Named = ()) -> Format | None:
    if _ARRAY_START.match(head):
        return JSON_DOCUMENTS
    if _OBJECT_START.match(head):
        return JSON_DOCUMENTS if _is_document(head) else JSON_LINES
    if _XML_START.match(head):
        return DUMP
    # A question's own words can look like a header or a label, so what comes first decides.
    header = tables.find_header(head[:HEAD_CHARACTERS], named)
    for number, line in enumerate(head.split("\n"), 1):
        if _OBJECT_ON_A_LINE.match(line):
            return JSON_LINES
        if fasttext.LABEL.search(line):
            return FASTTEXT
        if header and header.line == number:
            return TABLE
    return None


def _is_document(head: str) -> bool:
    if "\n" not in head.strip():
        return bool(_LIST_OF_OBJECTS.search(head))  # pages of any length, on one line
    # A first line that is cut short must not turn JSON Lines into one broken document.
    return bool(_OBJECT_OVER_LINES.match(head)) and (
        any(not find_fields((key,)).tags for key in _LIST_OVER_LINES.findall(head))
        or not _OBJECT_ON_A_LINE.search(head)
    )
