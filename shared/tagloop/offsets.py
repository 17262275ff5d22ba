"""How far the input topics have been read. Kept in the store, beside what the records caused."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import orjson
from msgspec import Meta

from tagloop.bus import Batch, Partition, Position
from tagloop.bus.port import Fingerprint
from tagloop.store import SHARED, Store, Table, Transaction

_OFFSETS = Table(SHARED, "offsets")
_GAPS = Table(SHARED, "gaps")
_TRAIL = "/trail"  # ends the key of a position's trail

type Bookmark = dict[Annotated[str, Meta(pattern=r"/[0-9]{1,9}$")], tuple[str, int]]


class Offsets:
    def __init__(self, store: Store) -> None:
        self._store = store

    def stored(self, partitions: Sequence[Partition]) -> dict[Partition, Position]:
        keys = [_key(each) + ending for each in partitions for ending in ("", _TRAIL)]
        values = self._store.get(_OFFSETS, keys)
        found = zip(partitions, values[::2], values[1::2], strict=True)
        return {partition: _decode(value, trail) for partition, value, trail in found if value}

    def bookmark(self) -> Bookmark:
        """Return every stored offset, in a form that JSON can hold."""
        keys = sorted(key for key in self._store.keys(_OFFSETS) if not key.endswith(_TRAIL))
        found = zip(keys, self._store.get(_OFFSETS, keys), strict=True)
        return {key: _decode(value, None)[:2] for key, value in found if value}

    def topic_ids(self) -> list[str]:
        """The ids of the topics that the stored offsets belong to."""
        return sorted({topic_id for topic_id, _ in self.bookmark().values()})

    def advance(self, transaction: Transaction, batches: Sequence[Batch], now: float) -> None:
        """Move past the batches, unless another worker has, or the store has stepped back."""
        for partition, _, expected, position, gap, _ in batches:
            key = _key(partition)
            transaction.expect(_OFFSETS, _encode(key, expected) if expected else {key: None})
            transaction.put(_OFFSETS, _encode(key, position))
            if not position.trail:
                transaction.remove(_OFFSETS, [key + _TRAIL])
            if gap:
                report = {"topic": partition.topic, "partition": partition.number, "at": now}
                report |= {"reason": gap.reason, "stored": gap.stored, "resumed": gap.resumed}
                transaction.put(_GAPS, {key: orjson.dumps(report)})

    def start_at(self, transaction: Transaction, positions: Mapping[Partition, Position]) -> None:
        """Store first offsets, provided that these partitions have none."""
        for partition, position in positions.items():
            transaction.expect(_OFFSETS, {_key(partition): None})
            transaction.put(_OFFSETS, _encode(_key(partition), position))

    def still_before(self, batches: Sequence[Batch]) -> bool:
        stored = self.stored([batch.partition for batch in batches])
        return all(stored.get(batch.partition) == batch.expected for batch in batches)

    def gaps(self) -> list[dict[str, Any]]:
        """The latest gap of each partition that has had one."""
        reports = self._store.get(_GAPS, sorted(self._store.keys(_GAPS)))
        return [orjson.loads(report) for report in reports if report]


def positions_in(bookmark: Bookmark) -> dict[Partition, Position]:
    places = {key: key.rpartition("/") for key in bookmark}
    return {
        Partition(topic, int(n)): Position(*bookmark[key]) for key, (topic, _, n) in places.items()
    }


def _encode(key: str, position: Position) -> dict[str, bytes]:
    """The trail has a key of its own, and begins with the offset that it was stored with."""
    topic_id, offset, trail = position
    values = {key: orjson.dumps((topic_id, offset))}
    return values | {key + _TRAIL: orjson.dumps((offset, *map(tuple, trail)))} if trail else values


def _decode(value: bytes, trail: bytes | None) -> Position:
    topic_id, offset = orjson.loads(value)
    stored_with, *records = orjson.loads(trail or "[null]")
    return Position(
        topic_id, offset, tuple(map(Fingerprint._make, records if stored_with == offset else ()))
    )


def _key(partition: Partition) -> str:
    return f"{partition.topic}/{partition.number}"
