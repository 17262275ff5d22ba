"""Which answers must not be published, because they could replace a better one.

A store that was lost, or that stepped back, has an older model or none. The questions that it has
forgotten are read again, but the bus already has their predictions.
"""

from collections.abc import Sequence

from tagloop.bus import Batch
from tagloop.ledger import Change
from tagloop.ledger.entry import OFFSET, PARTITION, TOPIC
from tagloop.ledger.write_batch import WriteBatch
from tagloop.predictor import Answer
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

    def publishable(
        self, answers: list[Answer], changes: Sequence[Change], writes: WriteBatch
    ) -> list[Answer]:
        """Of a site's answers, one for each question among `changes`, those to publish."""
        if not (self._last_repeats or self._store_is_lost):
            return answers
        known = {id for id, entry in writes.before.items() if entry.text}
        questions = [change for change in changes if change.stamp[TOPIC] == QUESTION]
        kept = []
        for change, answer in zip(questions, answers, strict=True):
            is_edit_without_model = change.id in known and answer.model is None
            if not (self.is_repeat(change) or (self._store_is_lost and is_edit_without_model)):
                kept.append(answer)
            elif answer.model is None:
                answer.error = "the store had lost its model"  # so it is not scored
            known.add(change.id)
        return kept
