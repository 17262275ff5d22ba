"""Questions, confirmations and rejections as they go onto the bus."""

import base64

import orjson
from msgspec.structs import asdict

from tagloop.events.decoding import QuestionEvent

# Escaped six-fold and in base64 besides, this much still fits Kafka's default 1 MB record.
KEPT_VALUE_BYTES = 100_000
_KEPT_LABEL_LENGTH = 1000


def event_key(site: str, question_id: str) -> bytes:
    return f"{site}:{question_id}".encode()


def encode_event(event: QuestionEvent) -> bytes:
    """The bytes that decode to this question or confirmation."""
    fields = asdict(event)
    fields |= fields.pop("content").given()
    return orjson.dumps({name: value for name, value in fields.items() if value is not False})


def encode_rejection(
    reason: str,
    value: bytes,
    *,
    topic: str,
    partition: int | None,
    offset: int | None,
    key: bytes | None = None,
) -> bytes:
    """A rejection, under 1 MB whatever the record was."""
    kept = value[:KEPT_VALUE_BYTES]
    event = {
        "reason": reason[:_KEPT_LABEL_LENGTH].encode(errors="backslashreplace").decode(),
        "topic": topic,
        "partition": partition,
        "offset": offset,
        "key": None if key is None else key[:_KEPT_LABEL_LENGTH].decode(errors="replace"),
        "value": kept.decode(errors="replace"),
        "bytes": len(value),
        "truncated": len(kept) < len(value),
    }
    if event["value"] != kept.decode(errors="ignore"):
        event["value_base64"] = base64.b64encode(kept).decode()
    return orjson.dumps(event)
