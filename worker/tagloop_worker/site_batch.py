"""One site's share of a batch: what to predict, and what to write back."""

from collections.abc import Sequence
from copy import copy

from msgspec.structs import force_setattr, replace

from tagloop.ledger import Change, Entry
from tagloop.ledger.compression import text_size
from tagloop.ledger.entry import TOPIC, FirstPrediction
from tagloop.ledger.quality import Scored
from tagloop.ledger.write_batch import WriteBatch
from tagloop.questions import Text
from tagloop_worker.decode import QUESTION
from tagloop_worker.pacing import BatchSize


class SiteBatch:
    """Merges changes into entries, and notes each question's text as it stood at the time."""

    def __init__(self, writes: WriteBatch) -> None:
        self.writes = writes
        self._confirms = writes.ignored.confirms
        self.ids: list[str] = []
        self.questions: list[Text] = []
        self._never_confirmed: list[bool] = []
        self._tagged_ids: dict[str, None] = {}

    def merge(self, changes: Sequence[Change], size: BatchSize) -> None:
        apply = self.writes.apply
        for change in changes:
            entry = apply(change)
            stamp = change.stamp
            is_whole = entry.title_stamp in (stamp, None) and entry.body_stamp in (stamp, None)
            if not is_whole:  # Stored text is expanded, here or when the trainer folds it.
                size.use(text_size(entry.text))
            if stamp[TOPIC] != QUESTION:
                if change.tags is not None:
                    self._tagged_ids[change.id] = None
                continue
            # A partial or a late edit is answered from the stored text.
            self._ask(change.id, entry, change.content.as_text() if is_whole else entry.question())

    def ask_stored(self, id: str) -> None:
        """Ask about a question of an earlier batch, as it stands now."""
        entry = self.writes.entries[id]
        self._ask(id, entry, entry.question())

    def remember(
        self, predictions: Sequence[FirstPrediction | None], review_scores: Sequence[float | None]
    ) -> None:
        """Keep each question's first prediction to score later, and its latest review score."""
        entries, before = self.writes.entries, self.writes.before
        rows = zip(self.ids, self._never_confirmed, predictions, review_scores, strict=True)
        for id, is_new, prediction, review_score in rows:
            entry = entries[id]
            if not entry.text or (not is_new and self._confirms(entry.tags)):
                continue
            if entry is before[id]:  # Any other was made by this batch, and may still be changed.
                entry = entries[id] = copy(entry)
            if is_new and entry.first_prediction is None:
                force_setattr(entry, "first_prediction", prediction)
            force_setattr(entry, "review_score", review_score)

    def score(self) -> list[Scored]:
        """Pair first predictions with their confirmations. Later tags correct that one score."""
        entries = self.writes.entries
        scored: list[Scored] = []
        for id in self._tagged_ids:
            entry, before = entries[id], self.writes.before[id]
            if entry.first_prediction is not None and self._confirms(entry.tags):
                scored.append(Scored(entry.first_prediction, entry.tags, id))
                entries[id] = replace(entry, first_prediction=None)
            elif before.tags_stamp and entry.tags != before.tags and not entry.deleted:
                scored.append(Scored(None, entry.tags, id))
        return scored

    def _ask(self, id: str, entry: Entry, question: Text) -> None:
        self.ids.append(id)
        self.questions.append(question)
        only_ignored = bool(entry.tags) and not self._confirms(entry.tags)
        self._never_confirmed.append(entry.tags_stamp is None or only_ignored)
