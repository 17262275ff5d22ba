"""What the workers' group has handled, as the bus remembers it even when the store forgets."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from tagloop.bus.port import Mirror, Partition, Position, Record


class Note(msgspec.Struct, frozen=True):
    """Goes to the bus with each mirrored offset.

    It names the store that the offset is from. The records before the offset `handled`, in the
    topic with `topic_id`, have had their answers published, and none is newer than `at`
    (milliseconds). Unlike the mirrored offset, `handled` stays when the store steps back.
    """

    store_id: str
    store_address: str
    topic_id: str
    handled: int
    at: int


class StoreName(NamedTuple):
    id: str
    address: str


def read_note(mirror: Mirror) -> Note | None:
    """None if something other than a worker set the offset, such as an operator's tool."""
    try:
        return msgspec.json.decode(mirror.note, type=Note)
    except msgspec.DecodeError:
        return None


class _Furthest(NamedTuple):
    topic_id: str = ""
    handled: int = 0
    at: int = 0


class Progress:
    """Tells the records that are read again, after the store stepped back, from new ones."""

    def __init__(self) -> None:
        self._furthest: dict[Partition, _Furthest] = {}

    def reach(
        self, positions: Mapping[Partition, Position], unanswered: Mapping[Partition, int]
    ) -> None:
        """Note positions that have been stored, but nothing from an `unanswered` offset on."""
        now = int(1000 * time.time())
        for partition, position in positions.items():
            at = max(now, position.trail[0].timestamp if position.trail else 0)  # clocks differ
            handled = min(position.offset, unanswered.get(partition, position.offset))
            self._extend(partition, _Furthest(position.topic_id, handled, at))

    def recall(self, mirrors: Mapping[Partition, Mirror]) -> None:
        """Take in what any worker has noted on the bus."""
        for partition, mirror in mirrors.items():
            if note := read_note(mirror):
                if note.at > self._furthest.get(partition, _Furthest()).at:
                    self.forget(partition)  # another worker may have gone back over a gap
                self._extend(partition, _Furthest(note.topic_id, note.handled, note.at))

    def forget(self, partition: Partition) -> None:
        self._furthest.pop(partition, None)

    def is_ahead_of(self, partition: Partition, stored: Position | None) -> bool:
        known = self._furthest.get(partition, _Furthest())
        return bool(stored and stored.topic_id == known.topic_id and stored.offset < known.handled)

    def repeats(self, partition: Partition, topic_id: str, records: Sequence[Record]) -> int:
        """How many of the first records were handled before."""
        known = self._furthest.get(partition, _Furthest())
        count = 0
        for record in records if known.topic_id == topic_id else ():
            # A newer record at a handled offset has taken the place of one that the bus lost.
            if record.offset >= known.handled or record.timestamp > known.at:
                break
            count += 1
        return count

    def mirrors(
        self, store: StoreName, positions: Mapping[Partition, Position]
    ) -> dict[Partition, Mirror]:
        """What to tell the bus of positions that `reach` has had."""
        notes = {each: Note(store.id, store.address, *self._furthest[each]) for each in positions}
        return {
            each: Mirror(positions[each].offset, msgspec.json.encode(note).decode())
            for each, note in notes.items()
        }

    def _extend(self, partition: Partition, reached: _Furthest) -> None:
        known = self._furthest.get(partition, _Furthest())
        if known.topic_id != reached.topic_id or known.handled < reached.handled:
            self._furthest[partition] = reached
