"""The events on the bus: bytes to checked values, and values to bytes."""

from tagloop.events.change_capture import plain_event
from tagloop.events.decoding import (
    Confirmation,
    QuestionEvent,
    confirmation_from,
    decode_confirmation,
    decode_question,
    parse_json,
    question_from,
)
from tagloop.events.encoding import encode_event, encode_rejection, event_key
from tagloop.events.fields import (
    DEFAULT_SITE,
    MAX_EVENT_BYTES,
    EventError,
    check_content,
    check_id,
    check_site,
    check_tag,
    check_tags,
    check_text,
    check_time,
    check_url,
)

__all__ = [
    "DEFAULT_SITE",
    "MAX_EVENT_BYTES",
    "Confirmation",
    "EventError",
    "QuestionEvent",
    "check_content",
    "check_id",
    "check_site",
    "check_tag",
    "check_tags",
    "check_text",
    "check_time",
    "check_url",
    "confirmation_from",
    "decode_confirmation",
    "decode_question",
    "encode_event",
    "encode_rejection",
    "event_key",
    "parse_json",
    "plain_event",
    "question_from",
]
