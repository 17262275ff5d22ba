"""The ways to read the published entropy weighting, beside the one that `nb-entropy` keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagloop.kernels import Keys
from tagloop.methods.classic.bags import labels_of
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.entropy_bayes import (
    BACKGROUND_SHARE,
    EntropyBayes,
    entropy_weights,
    kept_terms,
)
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import questions_with
from tagloop.methods.options import Options
from tagloop.questions import Tagged, Text


@dataclass(frozen=True)
class DenseScorer:
    method: ClassicMethod
    names: Sequence[str]
    terms: Keys
    log_chances: Reals
    log_prior: Reals

    def scores(self, questions: Sequence[Text]) -> Reals:
        counts = self.method.analyzer.bags(questions).over(self.terms).counts
        return np.asarray(counts @ self.log_chances + self.log_prior)


class Reading(ClassicMethod):
    """`spread_over` is where `f` is counted: "categories", "questions", or "nothing" for a = 1."""

    def __init__(self, spread_over: str, published_form: bool) -> None:
        super().__init__("english", Options())
        self._spread_over = spread_over
        self._published_form = published_form

    def learn(self, history: Sequence[Tagged]) -> DenseScorer:
        terms, counts = self.analyzer.bags(history)
        names, carried = labels_of(history)
        by_category = (counts.T @ carried).tocsr()
        weights = {
            "categories": entropy_weights(by_category),
            "questions": entropy_weights(counts.T.tocsr()),
            "nothing": np.ones(len(terms)),
        }[self._spread_over][:, None]
        smoothed = by_category.toarray() + BACKGROUND_SHARE * counts.sum(axis=0)[:, None]
        chances = smoothed / smoothed.sum(axis=0)
        log_chances = weights * np.log(chances)
        if self._published_form:
            log_chances += (1 - weights) * np.log1p(-chances)
        log_chances *= kept_terms(questions_with(counts).astype(float), len(history))[:, None]
        return DenseScorer(self, names, terms, log_chances, np.log(carried.mean(axis=0)))


def readings() -> dict[str, ClassicMethod]:
    return {
        "`p^a`, `f` by category (`nb-entropy`)": EntropyBayes("english", Options()),
        "`p^a·(1−p)^(1−a)`, `f` by category": Reading("categories", published_form=True),
        "`p^a`, `f` by question": Reading("questions", published_form=False),
        "`p^a·(1−p)^(1−a)`, `f` by question": Reading("questions", published_form=True),
        "`p`, unweighted": Reading("nothing", published_form=False),
    }
