"""One site's share of a batch: what to predict, and what to write back."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tagloop.ledger import Change
from tagloop.ledger.draft import Draft
from tagloop.ledger.entry import TOPIC, Guess
from tagloop.ledger.quality import Scored
from tagloop.questions import Question, new_tuple
from tagloop.suggestions import Prediction
from tagloop_worker.intake import QUESTION

Canonical = Callable[[Sequence[str]], tuple[str, ...]]


class SiteBatch:
    """Merges changes into a draft, and notes each question's text as it stood at the time."""

    def __init__(self, draft: Draft, changes: Sequence[Change]) -> None:
        self.draft = draft
        self.ids: list[str] = []
        self.questions: list[Question] = []
        self._never_confirmed: list[bool] = []
        self._confirmed_ids: list[str] = []
        for change in changes:
            entry = draft.apply(change)
            stamp = change.stamp
            if stamp[TOPIC] != QUESTION:
                if change.tags:
                    self._confirmed_ids.append(change.id)
                continue
            self.ids.append(change.id)
            self._never_confirmed.append(entry.tags_stamp is None)
            if entry.title_stamp in (stamp, None) and entry.body_stamp in (stamp, None):
                self.questions.append(
                    new_tuple(Question, (change.title or "", change.body or "", ()))
                )
            else:  # a partial or a late edit
                self.questions.append(entry.question())

    def remember(self, predictions: Sequence[Prediction], review_threshold: float) -> None:
        """Keep each question's first prediction to score later, and its latest doubt."""
        entries = self.draft.entries
        for id, never_confirmed, (ranked, probabilities, chosen) in zip(
            self.ids, self._never_confirmed, predictions, strict=True
        ):
            entry = entries[id]
            if entry.deleted or (entry.tags and not never_confirmed):
                continue
            guess = entry.guess
            if guess is None and never_confirmed:
                guess = (ranked[:chosen], probabilities[:chosen])
            best = probabilities[0] if probabilities else 0.0
            doubt = best if best < review_threshold else None
            entries[id] = replace(entry, guess=guess, doubt=doubt)

    def score(self, canonical: Canonical) -> list[Scored]:
        """Pair first predictions with their confirmations, and use them up."""
        entries = self.draft.entries
        scored: list[Scored] = []
        for id in self._confirmed_ids:
            entry = entries[id]
            if entry.guess is not None and entry.tags:
                scored.append((_renamed(entry.guess, canonical), canonical(entry.tags)))
                entries[id] = replace(entry, guess=None)
        return scored


def _renamed(guess: Guess, canonical: Canonical) -> Guess:
    """A tag may have been renamed or merged since it was predicted."""
    tags, probabilities = guess
    if canonical(tags) == tuple(tags):
        return guess
    best: dict[str, float] = {}
    for tag, probability in zip(tags, probabilities, strict=True):
        best.setdefault(canonical([tag])[0], probability)
    return list(best), list(best.values())
