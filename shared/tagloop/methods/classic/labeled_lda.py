"""`llda`: Labeled LDA (Ramage et al. 2009), with one topic for each tag."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagloop.kernels import kernel
from tagloop.methods.classic.bags import Analyzer, labels_of
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import row_of_each_entry, select_terms
from tagloop.questions import Tagged, Text

TOPIC_SMOOTHING = 1.0  # α, while a question's tags are known
WORD_SMOOTHING = 0.01  # β
PRIOR_WORDS = 5.0  # α for a new question, shared among the tags by their frequency
BURN_IN = 20
SAMPLES = 10
INFERENCE_STEPS = 3  # more steps let rare tags explain single words away

Whole = NDArray[np.int64]


class LabeledLda(ClassicMethod):
    def learn(self, history: Sequence[Tagged]) -> TopicModel:
        return TopicModel(self.analyzer, history)


class TopicModel:
    def __init__(self, analyzer: Analyzer, history: Sequence[Tagged]) -> None:
        bags = select_terms(analyzer.bags(history), analyzer)
        self._analyzer = analyzer
        self._terms = bags.terms
        self.names, carried = labels_of(history)
        self._assigned = sample_topics(bags.counts, carried)
        self._sizes = self._assigned.sum(axis=0) + WORD_SMOOTHING * max(len(bags.terms), 1)
        self._prior: Reals = PRIOR_WORDS * carried.sum(axis=0) / carried.nnz

    def scores(self, questions: Sequence[Text]) -> Reals:
        counts = self._analyzer.bags(questions).over(self._terms).counts
        spans = map(slice, counts.indptr[:-1], counts.indptr[1:], strict=True)
        return np.log([self._mixture(counts.indices[span], counts.data[span]) for span in spans])

    def _mixture(self, terms: Whole, counts: Whole) -> Reals:
        """A question's topic shares, by expectation steps: unlike sampling, they repeat."""
        word_chances = (self._assigned[terms].toarray() + WORD_SMOOTHING) / self._sizes
        shares = self._prior
        for _ in range(INFERENCE_STEPS):
            shares = self._prior + shares * ((counts / (word_chances @ shares)) @ word_chances)
        return shares / float(shares.sum())


def sample_topics(counts: sparse.csr_array, carried: sparse.csr_array) -> sparse.csr_array:
    """Terms × tags: the occurrences given to each tag, averaged over Gibbs samples."""
    questions = np.repeat(row_of_each_entry(counts), counts.data)
    terms = np.repeat(counts.indices, counts.data).astype(np.int64)
    # An occurrence can only go to one of its question's tags. Each such choice names the
    # (question, tag) and the (term, tag) that it would add to, so nothing is dense.
    numbered = (np.arange(carried.nnz), carried.indices, carried.indptr)
    choices = sparse.csr_array(numbered, carried.shape)[questions]
    tags = choices.indices.astype(np.int64)
    pairs, term_pairs = np.unique(
        terms[row_of_each_entry(choices)] * carried.shape[1] + tags, return_inverse=True
    )
    assigned = _gibbs(
        choices.indptr.astype(np.int64),
        tags,
        choices.data,
        term_pairs,
        np.zeros(carried.shape[1]),
        np.zeros(carried.nnz),
        np.zeros(len(pairs)),
        WORD_SMOOTHING * counts.shape[1],
    )
    shape = (counts.shape[1], carried.shape[1])
    return sparse.csr_array((assigned, np.divmod(pairs, carried.shape[1])), shape)


@kernel
def _gibbs(
    bounds: Whole,
    tags: Whole,
    question_pairs: Whole,
    term_pairs: Whole,
    in_tag: Reals,
    in_question: Reals,
    in_term: Reals,
    vocabulary_smoothing: float,
) -> Reals:
    """Collapsed Gibbs sampling. Occurrence i has the choices `bounds[i]:bounds[i + 1]`."""
    np.random.seed(0)
    taken = np.empty(len(bounds) - 1, np.int64)
    average = np.zeros(len(in_term))
    for sweep in range(BURN_IN + SAMPLES):
        for occurrence in range(len(taken)):
            if sweep:
                in_tag[tags[taken[occurrence]]] -= 1
                in_question[question_pairs[taken[occurrence]]] -= 1
                in_term[term_pairs[taken[occurrence]]] -= 1
            total = 0.0
            for choice in range(bounds[occurrence], bounds[occurrence + 1]):
                chance = (
                    (in_question[question_pairs[choice]] + TOPIC_SMOOTHING)
                    * (in_term[term_pairs[choice]] + WORD_SMOOTHING)
                    / (in_tag[tags[choice]] + vocabulary_smoothing)
                )
                total += chance
                if total == chance or np.random.random() * total < chance:
                    taken[occurrence] = choice
            in_tag[tags[taken[occurrence]]] += 1
            in_question[question_pairs[taken[occurrence]]] += 1
            in_term[term_pairs[taken[occurrence]]] += 1
        if sweep >= BURN_IN:
            for pair in range(len(average)):
                average[pair] += in_term[pair] / SAMPLES
    return average
