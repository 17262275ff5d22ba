"""Scores straight from counts: weights are worked out for each batch's terms, so none lag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagloop.kernels import Keys
from tagloop.methods.classic.bag_counts import BagCounts
from tagloop.methods.classic.bags import Analyzer
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.vocabulary import with_values
from tagloop.questions import Text


class LinearScores(NamedTuple):
    """A tag scores `by_tag + Σ count · term_weight · (by_pair + by_term + by_length)`."""

    term_weights: Reals  # for each term
    by_pair: sparse.csr_array  # terms × tags
    by_term: Reals
    by_length: Reals  # for each tag
    by_tag: Reals

    def of_tag(self, column: int) -> LinearScores:
        only = [column]
        return self._replace(
            by_pair=self.by_pair[:, only], by_length=self.by_length[only], by_tag=self.by_tag[only]
        )

    def of_terms(self, counts: sparse.csr_array) -> Reals:
        """What the terms of each row add to each tag."""
        weighted = with_values(counts, counts.data * self.term_weights[counts.indices])
        scores: Reals = (weighted @ self.by_pair).toarray()
        scores += (weighted @ self.by_term)[:, None]
        scores += np.outer(weighted.sum(axis=1), self.by_length)
        return scores


@dataclass(frozen=True)
class CountScorer:
    analyzer: Analyzer
    counts: BagCounts
    weigh: Callable[[BagCounts, Keys], LinearScores]

    @property
    def names(self) -> Sequence[str]:
        return self.counts.names

    def scores(self, questions: Sequence[Text]) -> Reals:
        bags = self.analyzer.bags(questions)
        weights = self.weigh(self.counts, bags.terms)
        return weights.of_terms(bags.counts) + weights.by_tag
