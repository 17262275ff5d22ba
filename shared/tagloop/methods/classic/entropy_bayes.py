"""`nb-entropy`: Naive Bayes in which a term counts as far as it keeps to a few categories."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from tagloop.kernels import Keys
from tagloop.methods.classic.bag_counts import BagCounts
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.count_scorer import LinearScores
from tagloop.methods.classic.folding import FoldingMethod
from tagloop.methods.classic.vocabulary import row_of_each_entry, with_values

MIN_QUESTIONS = 2
GREATEST_SHARE = 0.5
PRUNED_FROM = 100  # questions; before that, most terms are rare or common by chance
BACKGROUND_SHARE = 0.05  # of every term's occurrences is added to each tag


def entropy_weights(counts: sparse.csr_array) -> Reals:
    """`a = 1 + Σ (f/n)·log(f/n) / log N` for each row of terms × categories.

    >>> entropy_weights(sparse.csr_array([[6, 0], [3, 3]])).tolist()
    [1.0, 0.0]
    """
    shares = counts.data / counts.sum(axis=1)[row_of_each_entry(counts)]
    negative_entropy: Reals = with_values(counts, xlogy(shares, shares)).sum(axis=1)
    return np.maximum(1 + negative_entropy / float(np.log(max(counts.shape[1], 2))), 0.0)


def kept_terms(questions_with_term: Reals, questions: int) -> Reals:
    """1 for the terms that are neither very rare nor very common, else 0."""
    least, most = MIN_QUESTIONS, GREATEST_SHARE * questions
    if questions < PRUNED_FROM:
        least, most = 1, questions
    return ((questions_with_term >= least) & (questions_with_term <= most)).astype(np.float64)


class EntropyBayes(FoldingMethod):
    """Each occurrence contributes `p^a`, with `p` smoothed towards the term's overall rate."""

    name = "nb-entropy"

    def weigh(self, counts: BagCounts, terms: Keys) -> LinearScores:
        pairs, term_totals = counts.look_up(terms)
        occurrences, questions = term_totals.T
        tag_occurrences, tag_questions = counts.tag_totals.T
        background = BACKGROUND_SHARE * occurrences[row_of_each_entry(pairs)]
        # As a ratio to the overall rate, which is the same for every tag.
        return LinearScores(
            term_weights=entropy_weights(pairs) * kept_terms(questions, counts.questions),
            by_pair=with_values(pairs, np.log1p(pairs.data / background)),
            by_term=np.zeros(len(terms)),
            by_length=-np.log1p(tag_occurrences / (BACKGROUND_SHARE * max(counts.occurrences, 1))),
            by_tag=np.log(tag_questions / counts.questions),
        )
