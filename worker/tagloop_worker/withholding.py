"""Which answers must not be published, because they could replace a better one.

A store that was lost, or that stepped back, has an older model or none. The questions that it has
forgotten are read again, but the bus already has their predictions.
"""

from collections.abc import Sequence

from tagloop.bus import Batch
from tagloop.ledger import Change
from tagloop.ledger.entry import OFFSET, PARTITION, TOPIC
from tagloop.ledger.write_batch import WriteBatch
from tagloop_worker.decode import QUESTION


class Withholding:
    """Decides for one poll's batches."""

    def __init__(self, batches: Sequence[Batch], questions_topic: str, store_is_lost: bool) -> None:
        self._store_is_lost = store_is_lost
        self._last_repeats = {
            batch.partition.number: batch.records[batch.repeats - 1].offset
            for batch in batches
            if batch.repeats and batch.partition.topic == questions_topic
        }

    def is_repeat(self, question: Change) -> bool:
        return question.stamp[OFFSET] <= self._last_repeats.get(question.stamp[PARTITION], -1)

    def places(self, changes: Sequence[Change], writes: WriteBatch, has_model: bool) -> set[int]:
        """Of the questions among a site's `changes`, the places of those to withhold."""
        withholds_edits = self._store_is_lost and not has_model
        if not (self._last_repeats or withholds_edits):
            return set()
        known = {id for id, entry in writes.before.items() if entry.text}
        places = set()
        for at, change in enumerate(each for each in changes if each.stamp[TOPIC] == QUESTION):
            if self.is_repeat(change) or (withholds_edits and change.id in known):
                places.add(at)
            known.add(change.id)
        return places
