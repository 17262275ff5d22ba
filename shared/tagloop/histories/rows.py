"""From a record of any format to a checked question."""

import hashlib
import html
import re
import time
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from tagloop.errors import InputError
from tagloop.events import MAX_EVENT_BYTES, check_id, check_tags, check_text
from tagloop.histories.conventions import Conventions
from tagloop.histories.fields import Fields, RawRow, UnreadableFileError, find_fields
from tagloop.histories.tag_cells import enclosed_tags, split_tags
from tagloop.histories.times import read_time
from tagloop.questions import CONTENT_FIELDS, Content

QUESTION_POST_TYPES = (None, "", "1", "1.0", "1.00", "1,0", "1,00")
MAX_TAGS_CELL = 100_000  # characters; enough for 100 labels, each with its colour and description

_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_FORMATTED_NUMBER = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.0+)?")


class Row(NamedTuple):
    """A question of a history. Times are epoch seconds."""

    id: str
    title: str
    body: str
    tags: tuple[str, ...]
    at: float | None  # `at`, else the last edit, else `created`; None is older than any event
    created: float | None
    line: int
    record: Mapping[str, Any]

    @property
    def content(self) -> Content:
        """As in an event, a field that the file leaves out is None, and so keeps a stored value."""
        keys, given = find_fields(tuple(self.record)), {}
        for name in CONTENT_FIELDS:
            if getattr(self, name) or self.record.get(getattr(keys, name)) is not None:
                given[name] = getattr(self, name)
        return Content(**given)


def text_id(title: str, body: str) -> str:
    """The id of a row without one. Saving a file again changes white space, so that is ignored."""
    text = "\0".join(" ".join(part.split()) for part in (title, body))
    return hashlib.blake2b(unicodedata.normalize("NFC", text).encode(), digest_size=12).hexdigest()


class RowReader:
    def __init__(
        self, conventions: Conventions, is_table: bool, untagged: bool, modified: float
    ) -> None:
        self._now = time.time()
        self._modified = min(modified, self._now)
        self._conventions = conventions
        self._is_table = is_table
        self._untagged = untagged

    def read(self, record: RawRow) -> Row:
        """Raises `InputError` with the reason to skip the row."""
        line, values = record
        fields = find_fields(tuple(values))
        _refuse_other_kinds(fields, values)
        title, body = self._text(fields, values)
        tags = self._tags(values.get(fields.tags))
        if self._is_table and fields.title and fields.tags and not (title or tags):
            raise InputError("not a question")  # an answer, in an export without the post's type
        if not tags and not self._untagged:
            raise InputError("no tags" if fields.tags else "no tags, labels or category field")
        created = self._time(values.get(fields.created), "created")
        at = self._time(values.get(fields.at), "at")
        if at is None:
            at = self._time(values.get(fields.edited), "last edit")
        if at is None:
            at = created
        if at is not None and at > self._now:
            # Local time without its zone would outrank the edits of the next hours.
            at = self._modified
        question_id = self._id(values.get(fields.id)) or text_id(title, body)
        return Row(question_id, title, body, tags, at, created, line, values)

    def _text(self, fields: Fields, values: Mapping[Any, Any]) -> tuple[str, str]:
        title = (check_text(values.get(fields.title), "title") or "").strip()
        body = check_text(values.get(fields.body), "body") or ""
        if not title and (not body or body.isspace()):
            raise InputError("no title or body")
        if len(title.encode()) + len(body.encode()) > MAX_EVENT_BYTES:
            raise InputError(f"over the limit of {MAX_EVENT_BYTES:,} bytes")
        if self._is_table:
            if "&" in title and self._conventions.titles_escaped:
                title = html.unescape(title)
            if "&" in body and self._conventions.bodies_escaped:
                body = html.unescape(body)
        return title, body

    def _tags(self, value: object) -> tuple[str, ...]:
        if value is None:
            return ()
        if isinstance(value, str):
            if len(value) > MAX_TAGS_CELL:
                raise InputError(f"tags: over the limit of {MAX_TAGS_CELL:,} characters")
            tags = enclosed_tags(value)
            value = split_tags(value, self._conventions.tag_separator) if tags is None else tags
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            value = [label.get("name") if isinstance(label, dict) else label for label in value]
        elif type(value) is int:
            value = [str(value)]  # a numbered category
        return check_tags(value)

    def _time(self, value: object, field: str) -> float | None:
        if value is None:
            return None
        return read_time(value, field, lambda: self._conventions.day_first)

    def _id(self, value: object) -> str | None:
        if isinstance(value, str):
            value = value.strip()
            if self._is_table and not value.isdigit():
                value = _spreadsheet_id(value)
        return None if value is None or value == "" else check_id(value)


def _refuse_other_kinds(fields: Fields, values: Mapping[Any, Any]) -> None:
    post_type = values.get(fields.post_type)
    if values.get(fields.other_post) or (
        post_type is not None and str(post_type).strip() not in QUESTION_POST_TYPES
    ):
        raise InputError("not a question")
    if values.get("deleted") is True:
        raise InputError("deleted")
    if values.get("automatic") is True:
        raise InputError("tagged automatically")


def _spreadsheet_id(cell: str) -> str:
    if _ROUNDED_NUMBER.fullmatch(cell):
        raise UnreadableFileError(
            f"a spreadsheet rounded the id to {cell}; format that column as text and save again"
        )
    number = _FORMATTED_NUMBER.fullmatch(cell)
    return number[1].replace(",", "") if number else cell
