"""Questions and confirmations, from raw bytes or from a mapping. All errors are `EventError`."""

import codecs
import contextlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import replace

from tagloop.events.change_capture import RowDeletion, plain_event
from tagloop.events.fields import (
    MAX_EVENT_BYTES,
    EventError,
    check_content,
    check_flag,
    check_id,
    check_site,
    check_tags,
    check_time,
)
from tagloop.questions import CONTENT_FIELDS, Content

_REGISTRY_FRAME_BYTES = 5  # Schema Registry: a zero byte, then the schema's id
_TEXT_FIELDS = (*CONTENT_FIELDS, "id", "site", "tags")


class QuestionEvent(Struct, frozen=True, gc=False):
    """A new or edited question. Content that it leaves out keeps its stored value."""

    site: str
    id: str
    content: Content
    at: float  # epoch seconds


class Confirmation(QuestionEvent, frozen=True, gc=False):
    """A question's whole tag list. Its title and body are both None unless one has text."""

    tags: tuple[str, ...]
    deleted: bool = False
    automatic: bool = False


def decode_question(raw: bytes, timestamp: float) -> QuestionEvent:
    """`timestamp` is the record's, in epoch seconds. No `at` is later than it."""
    return question_from(parse_json(raw), timestamp)


def decode_confirmation(raw: bytes, timestamp: float) -> Confirmation:
    return confirmation_from(parse_json(raw), timestamp)


def question_from(event: object, timestamp: float) -> QuestionEvent:
    """A question, or, for a row that was deleted from a database, the `Confirmation` of that."""
    fields = plain_event(event)
    if type(fields) is RowDeletion:
        return confirmation_from(fields, timestamp)
    question = _common_fields(fields, timestamp)
    if not question.content.has_text():
        raise EventError("title", "a question needs text in its title or body")
    return question


def confirmation_from(event: object, timestamp: float) -> Confirmation:
    fields = plain_event(event)
    question = _common_fields(fields, timestamp)
    content = question.content
    if not content.has_text():
        content = replace(content, title=None, body=None)
    deleted = "deleted" in fields and check_flag(fields["deleted"], "deleted")
    automatic = "automatic" in fields and check_flag(fields["automatic"], "automatic")
    tags = fields.get("tags")
    if tags is None and not deleted:
        raise EventError("tags", 'is missing (send [] to unconfirm, or "deleted": true)')
    checked_tags = () if tags is None else check_tags(tags)
    return Confirmation(
        question.site, question.id, content, question.at, checked_tags, deleted, automatic
    )


def parse_json(raw: bytes) -> Any:
    """A record's JSON value, behind any Schema Registry frame or byte-order mark."""
    if len(raw) > MAX_EVENT_BYTES:
        raise EventError("size", f"{len(raw):,} bytes is over the limit of {MAX_EVENT_BYTES:,}")
    if raw[:1] != b"{":
        if raw[:1] == b"\0":
            raw = raw[_REGISTRY_FRAME_BYTES:]
        raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise _syntax_error(raw, error) from None


def _syntax_error(raw: bytes, error: orjson.JSONDecodeError) -> EventError:
    try:
        text = raw.decode()
    except UnicodeDecodeError as undecodable:
        return EventError("encoding", f"not UTF-8 at byte {undecodable.start}")
    if "surrogate" in error.msg:
        # The standard parser lets a lone surrogate through, which tells us whose it is.
        with contextlib.suppress(ValueError, RecursionError, AttributeError):
            event = json.loads(text)
            for field in _TEXT_FIELDS:
                written = json.dumps(event.get(field), ensure_ascii=False)
                if written.encode(errors="ignore").decode() != written:
                    return EventError(field, "has a lone surrogate")
    if "depth" in error.msg or "recursion" in error.msg:
        return EventError("json", "nested too deeply")
    return EventError("json", f"not JSON: {error.msg} at character {error.pos}")


def _common_fields(event: Mapping[str, object], timestamp: float) -> QuestionEvent:
    at = event.get("at")
    return QuestionEvent(
        check_site(event.get("site")),
        check_id(event.get("id")),
        check_content(event),
        _record_time(timestamp) if at is None else _event_time(at, timestamp),
    )


@lru_cache(maxsize=16)  # Records come in runs with one timestamp, and a good one stays good.
def _record_time(timestamp: float) -> float:
    return check_time(max(timestamp, 0.0), "timestamp")


def _event_time(at: object, timestamp: float) -> float:
    """Nothing happens later than its own record, or it would outrank the corrections to come."""
    seconds = check_time(at)
    # A record's timestamp is rounded down to a millisecond, and old producers send none.
    return timestamp if 0 < timestamp <= seconds - 0.001 else seconds
