"""How far the input topics have been read. Kept in the store, beside what the records caused."""

from collections.abc import Sequence
from typing import Any

import orjson

from tagloop.bus import Batch, Partition, Position
from tagloop.store import SHARED, Store, Table, Transaction

_OFFSETS = Table(SHARED, "offsets")
_GAPS = Table(SHARED, "gaps")


class Offsets:
    def __init__(self, store: Store) -> None:
        self._store = store

    def stored(self, partitions: Sequence[Partition]) -> dict[Partition, Position]:
        values = self._store.get(_OFFSETS, list(map(_key, partitions)))
        found = zip(partitions, values, strict=True)
        return {partition: Position(*orjson.loads(value)) for partition, value in found if value}

    def advance(self, transaction: Transaction, batches: Sequence[Batch], now: float) -> None:
        """Move past the batches, unless another worker has, or the store has stepped back."""
        for partition, _, expected, position, gap in batches:
            key = _key(partition)
            transaction.expect(_OFFSETS, {key: orjson.dumps(tuple(expected)) if expected else None})
            transaction.put(_OFFSETS, {key: orjson.dumps(tuple(position))})
            if gap:
                report = {"topic": partition.topic, "partition": partition.number, "at": now}
                report |= {"reason": gap.reason, "stored": gap.stored, "resumed": gap.resumed}
                transaction.put(_GAPS, {key: orjson.dumps(report)})

    def still_before(self, batches: Sequence[Batch]) -> bool:
        stored = self.stored([batch.partition for batch in batches])
        return all(stored.get(batch.partition) == batch.expected for batch in batches)

    def gaps(self) -> list[dict[str, Any]]:
        """The latest gap of each partition that has had one."""
        reports = self._store.get(_GAPS, sorted(self._store.keys(_GAPS)))
        return [orjson.loads(report) for report in reports if report]


def _key(partition: Partition) -> str:
    return f"{partition.topic}/{partition.number}"
