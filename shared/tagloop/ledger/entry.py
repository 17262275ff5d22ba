"""What is kept of one question, and the rules by which changes to it merge."""

from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import asdict, force_setattr, replace

from tagloop.ledger.compression import compress_text, expand_text
from tagloop.questions import NO_CONTENT, Content, Identified, Question

# When a value was set: (`at` in epoch microseconds, record timestamp, partition, offset, topic).
# The greater stamp wins. No two records have the same, so arrival order never matters.
type Stamp = tuple[int, int, int, int, int]
AT, TIMESTAMP, PARTITION, OFFSET, TOPIC = range(5)  # places in a stamp
ROW = OFFSET  # an import's row stands for the offset

if TYPE_CHECKING:
    type _LaterStamp = Stamp
else:  # In the stored bytes, and only there, True stands for a stamp equal to the title's.
    _LaterStamp = Stamp | bool

# The tags that were chosen when a question was first asked, and their probabilities.
type FirstPrediction = tuple[list[str], list[float]]

UNDATED = -(2**62)  # the `at` of an imported row without a time
_IMPORTED = -1  # in place of a record timestamp, so that a live event wins a tie


def import_stamp(at: int | None, import_number: int, row: int) -> Stamp:
    """The stamp of an imported row: a later import beats an earlier, a later row an earlier."""
    return (UNDATED if at is None else at, _IMPORTED, import_number, row, 0)


def import_number(stamp: Stamp) -> int | None:
    """The number of the import that made a stamp, or None if an event did."""
    return stamp[PARTITION] if stamp[TIMESTAMP] == _IMPORTED else None


class Change(msgspec.Struct, gc=False):
    """What an event or an imported row says about one question. None leaves a field as it is."""

    id: str
    stamp: Stamp
    content: Content = NO_CONTENT
    tags: tuple[str, ...] | None = None  # as `clean_tags` returns them
    deleted: bool = False
    spelt: bool = True  # as in `Entry`

    @classmethod
    def of(
        cls,
        id: str,
        stamp: Stamp,
        tags: tuple[str, ...] | None = None,
        spelt: bool = True,
        **content: Any,
    ) -> Self:
        """The change that sets these fields, as `fields` names them."""
        return cls(id, stamp, Content(**content), tags, spelt=spelt)

    def fields(self) -> dict[str, Any]:
        """The values that the change sets, by the names that they have in `Question`."""
        return self.content.given() | ({} if self.tags is None else {"tags": self.tags})


class Entry(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """All that is kept of one question, stored as a MessagePack array of these fields.

    A new field goes at the end and has a default, which entries stored before it then take.
    """

    text: bytes = b""  # title and body, compressed; empty until either is known
    tags: tuple[str, ...] = ()  # as confirmed, before synonyms
    title_stamp: Stamp | None = None
    body_stamp: _LaterStamp | None = None
    tags_stamp: _LaterStamp | None = None
    deleted: bool = False
    first_prediction: FirstPrediction | None = None  # kept until a confirmation scores it
    review_score: float | None = None  # its place in the review queue, lowest first
    spelt: bool = False  # whether the tags are as the site spelt them; release 0.1 lowered them
    url: str | None = None
    url_stamp: Stamp | None = None

    @property
    def confirmed(self) -> bool:
        """Whether the question is in the ledger proper, and so in the counts."""
        return bool(self.text and self.tags)

    def question(self) -> Question:
        return Question(*expand_text(self.text), self.tags, url=self.url)

    def identified(self, id: str) -> Identified:
        return Identified(id=id, **asdict(self.question()))

    def stamps(self) -> dict[str, Stamp]:
        """The stamp of each field that has ever been set, by the name that it has in `Question`."""
        stamps = {name: getattr(self, f"{name}_stamp") for name in Question.__struct_fields__}
        return {name: stamp for name, stamp in stamps.items() if stamp is not None}


UNKNOWN = Entry()
DELETED = Entry(deleted=True)


def merge(entry: Entry, change: Change) -> Entry:
    """Each field keeps the value with the greatest stamp, and a deletion is final."""
    if change.deleted or entry.deleted:
        return DELETED
    stamp, content = change.stamp, change.content
    title, body, text = None, None, entry.text
    title_stamp, body_stamp = entry.title_stamp, entry.body_stamp
    if content.title is not None and stamp > (title_stamp or ()):
        title, title_stamp = content.title, stamp
    if content.body is not None and stamp > (body_stamp or ()):
        body, body_stamp = content.body, stamp
    if title is not None or body is not None:
        text = _edit(text, title, body) if text else compress_text(title or "", body or "")
    url, url_stamp = entry.url, entry.url_stamp
    if content.url is not None and stamp > (url_stamp or ()):
        url, url_stamp = content.url, stamp
    tags, tags_stamp, spelt = entry.tags, entry.tags_stamp, entry.spelt
    if change.tags is not None and stamp > (tags_stamp or ()):
        tags, tags_stamp, spelt = change.tags, stamp, change.spelt
    first, score = entry.first_prediction, entry.review_score
    merged = Entry(
        text, tags, title_stamp, body_stamp, tags_stamp, False, first, score, spelt, url, url_stamp
    )
    if entry is UNKNOWN:
        return UNKNOWN if merged == UNKNOWN else merged
    if stamp[TIMESTAMP] == _IMPORTED and is_repeat(entry, merged):
        return entry  # importing twice changes nothing, not even the history's order
    return merged


def _edit(text: bytes, title: str | None, body: str | None) -> bytes:
    stored = expand_text(text)
    edited = (stored[0] if title is None else title, stored[1] if body is None else body)
    return text if edited == stored else compress_text(*edited)


def is_repeat(old: Entry, new: Entry) -> bool:
    """Whether two entries differ only in which record or row set their values."""
    old_stamps, new_stamps = old.stamps(), new.stamps()
    new = replace(new, spelt=old.spelt)
    return (
        old_stamps.keys() == new_stamps.keys()
        and all(new_stamps[name][AT] == stamp[AT] for name, stamp in old_stamps.items())
        and replace(new, **{f"{name}_stamp": stamp for name, stamp in old_stamps.items()}) == old
    )


def without_text(entry: Entry) -> Entry:
    """What is kept when an unconfirmed question expires: only when its tags were withdrawn."""
    withdrawn = entry.tags_stamp is not None and not entry.tags
    return Entry(tags_stamp=entry.tags_stamp) if withdrawn else UNKNOWN


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Entry).decode


def encode_entry(entry: Entry) -> bytes:
    title, body, tags = entry.title_stamp, entry.body_stamp, entry.tags_stamp
    short_body, short_tags = body and (body == title or body), tags and (tags == title or tags)
    return _pack(replace(entry, body_stamp=short_body, tags_stamp=short_tags))


def decode_entry(stored: bytes | None) -> Entry:
    if stored is None:
        return UNKNOWN
    entry = _unpack(stored)
    if isinstance(entry.body_stamp, bool):
        force_setattr(entry, "body_stamp", entry.title_stamp)
    if isinstance(entry.tags_stamp, bool):
        force_setattr(entry, "tags_stamp", entry.title_stamp)
    return entry
