"""Tells the formats apart by how a file begins."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tagloop.histories import dump, fasttext, json_files, tables
from tagloop.histories.fields import RawRow, UnreadableFileError
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

HEAD_CHARACTERS = 1 << 16


class Format(NamedTuple):
    records: Callable[[Source, Skipped], Iterator[RawRow]]
    unit: str = "line"
    is_table: bool = False


JSON_LINES = Format(json_files.read_lines)
JSON_DOCUMENTS = Format(json_files.read_documents, unit="item")
DUMP = Format(dump.read)
FASTTEXT = Format(fasttext.read)
TABLE = Format(tables.read, is_table=True)

PACKED = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV UTF-8",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV UTF-8",
    b"7z\xbc\xaf": "a 7z archive; unpack Posts.xml from it",
}

_ARRAY_START = re.compile(r"\s*\[\s*(\{|null\b|\]\s*(\[|\Z))")
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_OBJECT_ON_A_LINE = re.compile(r'^\{[ \t]*".*\}[ \t]*$', re.MULTILINE)
_OBJECT_OVER_LINES = re.compile(r"\s*\{(.*[\[{,])?[ \t]*\n")
_ITEMS_OVER_LINES = re.compile(r'"items"\s*:\s*\[[ \t]*\n')
_PAGE_START = re.compile(r'\s*\{\s*"items"\s*:\s*\[')
_XML_START = re.compile(r"\s*<(\?xml|!|posts\b)", re.IGNORECASE)


def detect(source: Source) -> Format:
    with source.binary() as file:
        if packed := PACKED.get(file.read(4)):
            raise UnreadableFileError(f"this is {packed}")
    with source.text() as text:
        head = text.read(HEAD_CHARACTERS)
    if not head.strip():
        raise UnreadableFileError("no question in it: the file is empty")
    if _ARRAY_START.match(head):
        return JSON_DOCUMENTS
    if _OBJECT_START.match(head):
        return JSON_DOCUMENTS if _is_document(head) else JSON_LINES
    if _XML_START.match(head):
        return DUMP
    # A question's own words can look like a header or a label, so what comes first decides.
    header = tables.find_header(head)
    for number, line in enumerate(head.split("\n"), 1):
        if _OBJECT_ON_A_LINE.match(line):
            return JSON_LINES
        if fasttext.LABEL.search(line):
            return FASTTEXT
        if header and header.line == number:
            return TABLE
    raise UnreadableFileError(
        "no question in it: expected JSON, Posts.xml, __label__ lines, "
        f"or a table whose header has Title or Body; it begins {head.strip()[:60]!r}"
    )


def _is_document(head: str) -> bool:
    if "\n" not in head and _PAGE_START.match(head):
        return True  # a page of any length on one line
    # A first line that is cut short must not turn JSON Lines into one broken document.
    return bool(_OBJECT_OVER_LINES.match(head)) and (
        bool(_ITEMS_OVER_LINES.search(head)) or not _OBJECT_ON_A_LINE.search(head)
    )
