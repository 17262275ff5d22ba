"""Predictions, rejections and confirmations as they go onto the bus."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import orjson

from tagloop.events.decoding import Confirmation

if TYPE_CHECKING:  # keeps numpy out of the commands that only pass events along
    from tagloop.suggestions import Evidence, Prediction

# Escaped six-fold and in base64 besides, this much still fits Kafka's default 1 MB record.
KEPT_VALUE_BYTES = 100_000
_KEPT_LABEL_LENGTH = 1000
_SUGGESTIONS = 5
_encode = msgspec.json.Encoder().encode  # orjson keeps kilobytes for each small result


def event_key(site: str, question_id: str) -> bytes:
    return f"{site}:{question_id}".encode()


def prediction_event(
    site: str,
    question_id: str | None,
    prediction: "Prediction | None",
    model: str | None,
    auto_threshold: float | None = None,
    evidence: "Sequence[Evidence] | None" = None,
) -> dict[str, Any]:
    """A prediction event. `prediction` and `model` are None for a site with no model yet.

    `evidence`, if given, has one item for each of `prediction.suggestions`.
    """
    ranked, probabilities, chosen = prediction or ([], [], 0)
    suggestions: list[dict[str, Any]] = [
        {"tag": tag, "probability": probabilities[place]}
        for place, tag in enumerate(ranked[:_SUGGESTIONS])
    ]
    event = {
        "site": site,
        "id": question_id,
        "tags": ranked[:chosen],
        "model": model,
        "suggestions": suggestions,
    }
    if auto_threshold is not None:
        # Only chosen tags: a bot must not put two categories on a site that allows one.
        event["confident"] = [
            tag
            for tag, probability in zip(ranked[:chosen], probabilities, strict=False)
            if probability >= auto_threshold
        ]
    if evidence is not None:
        for suggestion, why in zip(suggestions, evidence, strict=True):
            suggestion["words"] = why.words
            suggestion["name_appears"] = why.name_appears
    return event


def encode_prediction(
    site: str,
    id: str,
    prediction: "Prediction",
    model: str | None,
    auto_threshold: float | None = None,
) -> bytes:
    return _encode(prediction_event(site, id, prediction, model, auto_threshold))


def encode_confirmation(confirmation: Confirmation) -> bytes:
    """The bytes that decode to this confirmation."""
    fields = confirmation._asdict().items()
    return orjson.dumps(
        {name: value for name, value in fields if value is not None and value is not False}
    )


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
