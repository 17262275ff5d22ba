"""`nb`: for each tag, multinomial Naive Bayes of that tag against the rest."""

import numpy as np

from tagloop.kernels import Keys
from tagloop.methods.classic.bag_counts import BagCounts
from tagloop.methods.classic.count_scorer import LinearScores
from tagloop.methods.classic.folding import FoldingMethod
from tagloop.methods.classic.vocabulary import row_of_each_entry, with_values


class NaiveBayes(FoldingMethod):
    """The score is the log odds of the tag, with Laplace smoothing on both sides."""

    name = "nb"

    def weigh(self, counts: BagCounts, terms: Keys) -> LinearScores:
        pairs, term_totals = counts.look_up(terms)
        occurrences = term_totals[:, 0]
        tag_occurrences, tag_questions = counts.tag_totals.T
        # Split so that a term and a tag that never met add nothing to the sparse part.
        everywhere = occurrences[row_of_each_entry(pairs)]
        met = np.log1p(pairs.data) - np.log1p(everywhere - pairs.data) + np.log1p(everywhere)
        smoothing = max(counts.distinct_terms, 1)
        other_occurrences = counts.occurrences - tag_occurrences
        # Half a question stands in for the rest when every question has the tag.
        other_questions = np.maximum(counts.questions - tag_questions, 0.5)
        return LinearScores(
            term_weights=(occurrences > 0).astype(np.float64),
            by_pair=with_values(pairs, met),
            by_term=-np.log1p(occurrences),
            by_length=np.log((other_occurrences + smoothing) / (tag_occurrences + smoothing)),
            by_tag=np.log(tag_questions / other_questions),
        )
