"""`svm-pairwise`: one feature for each category, and one-against-one SVMs that vote."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from tagloop.errors import InputError
from tagloop.methods.classic.bags import Analyzer, labels_of
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import TfIdf, row_of_each_entry, select_terms, with_values
from tagloop.questions import Tagged, Text

MAX_CATEGORIES = 500  # 124,750 SVMs
COST = 10.0
UNSEEN_QUESTIONS = 5.0  # shrinks the weight of a keyword that was met only once or twice


class PairwiseSvm(ClassicMethod):
    vocabulary = "all"

    def learn(self, history: Sequence[Tagged]) -> PairwiseVoter:
        return PairwiseVoter(self.analyzer, history)


class PairwiseVoter:
    """A question with several tags is an example of each."""

    def __init__(self, analyzer: Analyzer, history: Sequence[Tagged]) -> None:
        self.names, carried = labels_of(history)
        if len(self.names) > MAX_CATEGORIES:
            raise InputError(
                f"svm-pairwise needs an SVM for each pair of categories, and takes up to "
                f"{MAX_CATEGORIES}; this history has {len(self.names):,} tags (use svm)"
            )
        bags = select_terms(analyzer.bags(history), analyzer)
        self._analyzer = analyzer
        self._tf_idf = TfIdf(bags)
        vectors = self._tf_idf.vectors(bags)
        self._keywords = _keyword_weights(vectors, carried)
        self._svms = SVC(C=COST, kernel="linear", decision_function_shape="ovo")
        if len(self.names) > 1:
            features = _unseen_features(vectors, carried)
            with warnings.catch_warnings():
                # Rare categories make scikit-learn suspect a regression problem.
                warnings.filterwarnings("ignore", "The number of unique classes")
                self._svms.fit(features[row_of_each_entry(carried)], carried.indices)

    def scores(self, questions: Sequence[Text]) -> Reals:
        if len(self.names) == 1:
            return np.zeros((len(questions), 1))
        vectors = self._tf_idf.vectors(self._analyzer.bags(questions))
        decisions = self._svms.decision_function(_features(vectors, self._keywords))
        # With two categories scikit-learn gives one column, positive for the second.
        return count_votes(
            decisions if decisions.ndim == 2 else -decisions[:, None], len(self.names)
        )


def count_votes(decisions: Reals, categories: int) -> Reals:
    """Votes for each category. An SVM whose margin holds the question abstains.

    `decisions` has a column for each pair, positive for the first. Less than half a vote, by how
    the SVMs lean, breaks ties.
    """
    first, second = (
        sparse.eye_array(categories, format="csr")[side] for side in np.triu_indices(categories, 1)
    )
    votes: Reals = (decisions >= 1) @ first + (decisions <= -1) @ second
    leaning: Reals = np.tanh(decisions) @ (first - second)
    return votes + leaning / (2 * categories)


def _keyword_weights(vectors: sparse.csr_array, carried: sparse.csr_array) -> sparse.csr_array:
    """Terms × categories: the category's share of the term's tf-idf."""
    mass = (vectors.T @ carried).tocsr()
    total = mass.sum(axis=1) + UNSEEN_QUESTIONS * (vectors.data.mean() if vectors.nnz else 0)
    return with_values(mass, mass.data / total[row_of_each_entry(mass)])


def _features(vectors: sparse.csr_array, keywords: sparse.csr_array) -> Reals:
    """For each category, the root of the summed squared weights of the question's keywords."""
    squares: Reals = (vectors.power(2) @ keywords.power(2)).toarray()
    squares /= squares.sum(axis=1, keepdims=True) + 1e-12
    return np.sqrt(squares)


def _unseen_features(vectors: sparse.csr_array, carried: sparse.csr_array) -> Reals:
    """Features from keywords that each question had no part in, as a new question's will be."""
    features = np.zeros(carried.shape)
    parts = np.arange(len(features)) % 10
    for part in np.unique(parts):
        rest = parts != part
        features[~rest] = _features(vectors[~rest], _keyword_weights(vectors[rest], carried[rest]))
    return features
