"""`svm`: a linear SVM for each tag against the rest, on tf-idf."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagloop.kernels import Bounds, Floats, Ints, kernel
from tagloop.methods.classic.bags import Analyzer, labels_of
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import TfIdf, select_terms
from tagloop.questions import Tagged, Text

COST = 1.0
TAGS_AT_A_TIME = 64
TOLERANCE = 0.1
MOST_PASSES = 50
SMALLEST_WEIGHT = 0.01  # dropping the rest keeps thousands of tags in little memory


class OneVsRestSvm(ClassicMethod):
    vocabulary = "all"
    title_pairs = True

    def learn(self, history: Sequence[Tagged]) -> "Hyperplanes":
        return Hyperplanes(self.analyzer, history)


class Hyperplanes:
    def __init__(self, analyzer: Analyzer, history: Sequence[Tagged]) -> None:
        bags = select_terms(analyzer.bags(history), analyzer)
        self._analyzer = analyzer
        self._tf_idf = TfIdf(bags)
        self.names, carried = labels_of(history)
        self._weights = fit_hyperplanes(self._tf_idf.vectors(bags), carried)

    def scores(self, questions: Sequence[Text]) -> Reals:
        vectors = _with_intercept(self._tf_idf.vectors(self._analyzer.bags(questions)))
        return np.asarray((vectors @ self._weights).toarray(), np.float64)


def fit_hyperplanes(vectors: sparse.csr_array, carried: sparse.csr_array) -> sparse.csr_array:
    """Terms × tags, and a last row of intercepts: the problem that `LinearSVC` solves."""
    vectors = _with_intercept(vectors)
    bounds, terms = vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32)
    by_tag = carried.tocsc()
    random = np.random.default_rng(0)
    orders = [random.permutation(vectors.shape[0]) for _ in range(MOST_PASSES)]
    blocks = []
    for start in range(0, carried.shape[1], TAGS_AT_A_TIME):
        signs = 2 * by_tag[:, start : start + TAGS_AT_A_TIME].toarray("C").astype(np.float32) - 1
        duals = np.zeros_like(signs)
        weights = np.zeros((vectors.shape[1], signs.shape[1]), np.float32)
        for order in orders:
            if _descend(bounds, terms, vectors.data, order, signs, duals, weights) < TOLERANCE:
                break
        weights[np.abs(weights) < SMALLEST_WEIGHT] = 0
        blocks.append(sparse.csr_array(weights))
    return sparse.hstack(blocks, format="csr")


def _with_intercept(vectors: sparse.csr_array) -> sparse.csr_array:
    ones = sparse.csr_array(np.ones((vectors.shape[0], 1), np.float32))
    return sparse.hstack([vectors, ones], format="csr")


@kernel
def _descend(
    bounds: Bounds,
    terms: Ints,
    values: Floats,
    order: NDArray[np.int64],
    signs: Floats,
    duals: Floats,
    weights: Floats,
) -> float:
    """One pass of dual coordinate descent on the squared hinge loss; the steepest gradient met.

    A block of tags shares each look at a question, which is what makes thousands of them cheap.
    """
    tags = signs.shape[1]
    margins = np.empty(tags, np.float32)
    moves = np.empty(tags, np.float32)
    ridge = 1 / (2 * COST)
    steepest = 0.0
    for question in order:
        margins.fill(0)
        curvature = ridge
        for entry in range(bounds[question], bounds[question + 1]):
            term, value = terms[entry], values[entry]
            curvature += value * value
            for tag in range(tags):
                margins[tag] += value * weights[term, tag]
        for tag in range(tags):
            sign, dual = signs[question, tag], duals[question, tag]
            gradient = sign * margins[tag] - 1 + ridge * dual
            if dual > 0 or gradient < 0:
                steepest = max(steepest, abs(gradient))
                duals[question, tag] = max(dual - gradient / curvature, 0)
                moves[tag] = sign * (duals[question, tag] - dual)
            else:
                moves[tag] = 0
        for entry in range(bounds[question], bounds[question + 1]):
            term, value = terms[entry], values[entry]
            for tag in range(tags):
                weights[term, tag] += value * moves[tag]
    return steepest
