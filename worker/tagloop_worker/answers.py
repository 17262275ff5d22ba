"""One site's answers in a step: the events to publish, and the little that entries keep."""

from collections.abc import Collection

from tagloop.ledger.entry import FirstPrediction
from tagloop.predictor import Predictor
from tagloop.settings import Settings
from tagloop_worker.outbox import Outbox
from tagloop_worker.site_batch import SiteBatch

SLICE = 256  # Predictions that are dropped this soon never leave the processor's cache.


class Answers:
    """The lists run beside the batch's questions. Those at the `withheld` places get no event."""

    def __init__(
        self, settings: Settings, predictor: Predictor, batch: SiteBatch, withheld: Collection[int]
    ) -> None:
        self.outbox = Outbox(settings)
        self.has_model = predictor.live is not None
        self.failures = 0
        self.to_score: list[FirstPrediction | None] = []
        self.review_scores: list[float | None] = []
        for start in range(0, len(batch.ids), SLICE):
            end = start + SLICE
            answers = predictor.answer(batch.ids[start:end], batch.questions[start:end])
            for answer in answers:
                ranked, probabilities, chosen, _ = answer.prediction
                first = (ranked[:chosen], probabilities[:chosen]) if answer.error is None else None
                self.to_score.append(first)
                self.review_scores.append(answer.review_score)
                self.failures += first is None
            if withheld:
                answers = [each for at, each in enumerate(answers, start) if at not in withheld]
            self.outbox.add_answers(predictor.site, answers)
        for at in () if self.has_model else withheld:
            self.to_score[at] = None  # The bus has a better answer, from the model that was lost.

    def __len__(self) -> int:
        return len(self.to_score)
