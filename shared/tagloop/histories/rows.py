"""From a record of any format to a checked question."""

import hashlib
import html
import re
import time
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tagloop.errors import InputError
from tagloop.events import MAX_EVENT_BYTES, check_id, check_tags, check_text, check_url
from tagloop.histories.columns import Columns
from tagloop.histories.conventions import Conventions
from tagloop.histories.fields import Fields, RawRow, UnreadableFileError, unnumbered
from tagloop.histories.nested import document_text, tag_names
from tagloop.histories.tag_cells import enclosed_tags, split_tags
from tagloop.histories.times import read_time
from tagloop.questions import CONTENT_FIELDS, Content

QUESTION_POST_TYPES = (None, "", "1", "1.0", "1.00", "1,0", "1,00")
MAX_TAGS_CELL = 100_000  # characters; enough for 100 labels, each with its colour and description

_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_FORMATTED_NUMBER = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.0+)?")


class NoTagsError(InputError):
    """A row that is a whole question but for its tags."""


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
    keys: Fields = Fields()  # where in `record` each field was found

    @property
    def url(self) -> str | None:
        return check_url(self.record.get(self.keys.url)) or None  # type: ignore[arg-type]

    @property
    def content(self) -> Content:
        """As in an event, a field that the file leaves out is None, and so keeps a stored value."""
        given = {}
        for name in CONTENT_FIELDS:
            if getattr(self, name) or self.record.get(getattr(self.keys, name)) is not None:
                given[name] = getattr(self, name)
        return Content(**given)


def text_id(title: str, body: str) -> str:
    """The id of a row without one. Saving a file again changes white space, so that is ignored."""
    text = "\0".join(" ".join(part.split()) for part in (title, body))
    return hashlib.blake2b(unicodedata.normalize("NFC", text).encode(), digest_size=12).hexdigest()


class RowReader:
    """`tags_by_id` are the tags that a second file gives to this one's rows."""

    def __init__(
        self,
        conventions: Conventions,
        columns: Columns,
        is_table: bool,
        modified: float,
        tags_by_id: Mapping[str, Sequence[str]] | None,
    ) -> None:
        self._now = time.time()
        self._modified = min(modified, self._now)
        self._conventions = conventions
        self._columns = columns
        self._is_table = is_table
        self._tags_by_id = tags_by_id

    def read(self, record: RawRow, number: int, untagged: bool) -> Row | None:
        """The file's record with this number, from 0; None if it only adds a tag to another.

        Raises `InputError` with the reason to skip the row.
        """
        line, values = record
        fields = self._columns.fields(tuple(values))
        _refuse_other_kinds(fields, values)
        names = tag_names_of(fields, values, self._conventions, number)
        if names is None:
            self._columns.joined_rows += 1
            return None
        title, body = self._text(fields, values)
        question_id = self._id(values.get(fields.id))
        if self._tags_by_id and question_id:
            names = [*names, *self._tags_by_id.get(question_id, ())]
        tags = check_tags(names)
        if self._is_table and fields.title and fields.tags and not (title or tags):
            raise InputError("not a question")  # an answer, in an export without the post's type
        if not tags and not untagged:
            has_field = fields.tags or self._tags_by_id is not None
            raise NoTagsError("no tags" if has_field else "no tags, labels or category field")
        created = self._time(values.get(fields.created), "created")
        at = self._time(values.get(fields.at), "at")
        if at is None:
            at = self._time(values.get(fields.edited), "last edit")
        if at is None:
            at = created
        if at is not None and at > self._now:
            # Local time without its zone would outrank the edits of the next hours.
            at = self._modified
        if question_id is None:
            question_id = text_id(title, body)
            self._columns.made_up_ids += 1
        return Row(question_id, title, body, tags, at, created, line, values, fields)

    def read_tags(self, record: RawRow, number: int) -> Iterator[tuple[str, Sequence[str]]]:
        """As `read`, for a file of ids and tags."""
        fields = self._columns.fields(tuple(record.fields))
        names = tag_names_of(fields, record.fields, self._conventions, number)
        if names is not None:
            yield check_id(self._id(record.fields.get(fields.id))), check_tags(names)

    def _text(self, fields: Fields, values: Mapping[Any, Any]) -> tuple[str, str]:
        title = (check_text(values.get(fields.title), "title") or "").strip()
        body = _body(values.get(fields.body))
        if fields.more_body:
            body = "\n\n".join(
                filter(None, [body, *(_body(values[key]) for key in fields.more_body)])
            )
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


def tag_names_of(
    fields: Fields, values: Mapping[Any, Any], conventions: Conventions, number: int
) -> list[Any] | None:
    """A row's tags, unchecked, from all its columns and rows; None if an earlier row has them."""
    cell = values.get(fields.tags)
    if fields.tags is None or (isinstance(cell, list) and not fields.more_tags):
        return [] if cell is None else tag_names(cell)
    rows, keys = conventions.tag_rows, fields.keys_of("tags")
    cells = [(key, values[key]) for key in keys]
    if rows:
        if number in rows.joined:
            return None
        cells += [(fields.tags, cell) for cell in rows.more_tags.get(number, ())]
    names: list[Any] = []
    for key, cell in cells:
        if not isinstance(cell, str):
            names += [] if cell is None else tag_names(cell)
        elif len(cell) > MAX_TAGS_CELL:
            raise InputError(f"tags: over the limit of {MAX_TAGS_CELL:,} characters")
        elif (enclosed := enclosed_tags(cell)) is not None:
            names += enclosed
        else:
            separator = conventions.tag_separator(key)
            if separator == " " and (rows or _is_repeated(key, keys)):
                separator = None  # a row or a column for each tag
            names += split_tags(cell, separator)
    return names


@lru_cache(maxsize=1024)
def _is_repeated(key: str, keys: tuple[str, ...]) -> bool:
    return list(map(unnumbered, keys)).count(unnumbered(key)) > 1


def _body(value: object) -> str:
    if isinstance(value, dict) and value.get("type") == "doc":
        value = document_text(value)
    return check_text(value, "body") or ""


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
