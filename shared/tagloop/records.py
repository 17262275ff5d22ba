"""What a record of an input topic says about its question."""

from tagloop.bus import Record
from tagloop.events import Confirmation, confirmation_from, parse_json, question_from
from tagloop.ledger import Change

QUESTION, CONFIRMATION = 0, 1  # a stamp's topic


def decode_record(record: Record, questions_topic: str) -> tuple[str, Change]:
    """The record's site and its change. Raises `EventError`, also for a tombstone."""
    read = question_from if record.topic == questions_topic else confirmation_from
    timestamp = record.timestamp if record.timestamp > 0 else 0
    event = read(parse_json(record.value or b""), timestamp / 1000)
    kind = CONFIRMATION if type(event) is Confirmation else QUESTION
    stamp = (round(event.at * 1e6), timestamp, record.partition, record.offset, kind)
    if type(event) is not Confirmation:
        return event.site, Change(event.id, stamp, event.content)
    tags = None if event.automatic else event.tags
    return event.site, Change(event.id, stamp, event.content, tags, event.deleted)
