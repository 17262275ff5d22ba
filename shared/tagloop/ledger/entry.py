"""What is kept of one question, and the rules by which changes to it merge."""

from typing import TypeAlias

import msgspec

from tagloop.ledger.compression import compress_text, expand_text
from tagloop.questions import Question

# When a value was set: (`at` in epoch microseconds, record timestamp, partition, offset, topic).
# The greater stamp wins. No two records have the same, so arrival order never matters.
Stamp: TypeAlias = tuple[int, int, int, int, int]
AT, TIMESTAMP, ROW, TOPIC = 0, 1, 3, 4  # places in a stamp; an import's row stands for the offset

# A question's first prediction: the chosen tags and their probabilities.
Guess: TypeAlias = tuple[list[str], list[float]]

UNDATED = -(2**62)  # the `at` of an imported row without a time
_IMPORTED = -1  # in place of a record timestamp, so that a live event wins a tie


def import_stamp(at: int | None, import_number: int, row: int) -> Stamp:
    """The stamp of an imported row: a later import beats an earlier, a later row an earlier."""
    return (UNDATED if at is None else at, _IMPORTED, import_number, row, 0)


class Change(msgspec.Struct, gc=False):
    """An event or an imported row. None leaves a field as it is."""

    id: str
    stamp: Stamp
    title: str | None = None
    body: str | None = None
    tags: tuple[str, ...] | None = None  # normalized
    deleted: bool = False


class Entry(msgspec.Struct, frozen=True, gc=False):
    text: bytes = b""  # title and body, compressed; empty until either is known
    tags: tuple[str, ...] = ()  # as confirmed, before synonyms
    title_stamp: Stamp | None = None
    body_stamp: Stamp | None = None
    tags_stamp: Stamp | None = None
    deleted: bool = False
    guess: Guess | None = None  # kept until a confirmation is scored against it
    doubt: float | None = None  # the latest best probability, if it called for review

    @property
    def confirmed(self) -> bool:
        """Whether the question is in the ledger proper, and so in the counts."""
        return bool(self.text and self.tags)

    def question(self) -> Question:
        return Question(*expand_text(self.text), self.tags)


UNKNOWN = Entry()
DELETED = Entry(deleted=True)


def merge(entry: Entry, change: Change) -> Entry:
    """Title, body and tags each keep the value with the greatest stamp; deletion is final."""
    if change.deleted or entry.deleted:
        return DELETED
    stamp, title, body, tags = change.stamp, change.title, change.body, change.tags
    text, title_stamp, body_stamp = entry.text, entry.title_stamp, entry.body_stamp
    if title is not None and (title_stamp is None or stamp > title_stamp):
        title_stamp = stamp
    else:
        title = None
    if body is not None and (body_stamp is None or stamp > body_stamp):
        body_stamp = stamp
    else:
        body = None
    if title is not None or body is not None:
        text = _edit(text, title, body)
    if tags is None or (entry.tags_stamp is not None and stamp <= entry.tags_stamp):
        tags, tags_stamp = entry.tags, entry.tags_stamp
    else:
        tags_stamp = stamp
    merged = Entry(text, tags, title_stamp, body_stamp, tags_stamp, False, entry.guess, entry.doubt)
    if stamp[TIMESTAMP] == _IMPORTED and _without_origin(merged) == _without_origin(entry):
        return entry  # importing twice changes nothing, not even the history's order
    return merged


def _edit(text: bytes, title: str | None, body: str | None) -> bytes:
    if not text:
        return compress_text(title or "", body or "")
    stored = expand_text(text)
    edited = (stored[0] if title is None else title, stored[1] if body is None else body)
    return text if edited == stored else compress_text(*edited)


def _without_origin(entry: Entry) -> object:
    title, body, tags = entry.title_stamp, entry.body_stamp, entry.tags_stamp
    return entry.text, entry.tags, title and title[AT], body and body[AT], tags and tags[AT]


def without_text(entry: Entry) -> Entry:
    """What outlives an unconfirmed question: that its tags were withdrawn, and when."""
    withdrawn = entry.tags_stamp is not None and not entry.tags
    return Entry(tags_stamp=entry.tags_stamp) if withdrawn else UNKNOWN


# Stored as a MessagePack array, in which True stands for a stamp equal to the title's.
_Stored: TypeAlias = tuple[
    bytes,
    tuple[str, ...],
    Stamp | None,
    Stamp | bool | None,
    Stamp | bool | None,
    bool,
    Guess | None,
    float | None,
]
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(_Stored).decode


def encode_entry(entry: Entry) -> bytes:
    title, body, tags = entry.title_stamp, entry.body_stamp, entry.tags_stamp
    return _pack(
        (
            entry.text,
            entry.tags,
            title,
            body and (body == title or body),
            tags and (tags == title or tags),
            entry.deleted,
            entry.guess,
            entry.doubt,
        )
    )


def decode_entry(stored: bytes | None) -> Entry:
    if stored is None:
        return UNKNOWN
    text, tags, title_stamp, body_stamp, tags_stamp, deleted, guess, doubt = _unpack(stored)
    if isinstance(body_stamp, bool):
        body_stamp = title_stamp
    if isinstance(tags_stamp, bool):
        tags_stamp = title_stamp
    return Entry(text, tags, title_stamp, body_stamp, tags_stamp, deleted, guess, doubt)
