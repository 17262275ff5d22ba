"""`svm`: a linear SVM for each tag against the rest, on tf-idf."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from tagloop.methods.classic.bags import Analyzer, labels_of
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.methods.classic.vocabulary import TfIdf, select_terms
from tagloop.questions import Tagged, Text

COST = 1.0
TOLERANCE = 0.1
SMALLEST_WEIGHT = 0.01  # dropping the rest keeps thousands of tags in little memory


class OneVsRestSvm(ClassicMethod):
    vocabulary = "all"
    title_pairs = True

    def learn(self, history: Sequence[Tagged]) -> Hyperplanes:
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
    """Return the weights, terms × tags, with a last row of intercepts."""
    vectors = _with_intercept(vectors).astype(np.float64)
    vectors.indices, vectors.indptr = np.int32(vectors.indices), np.int32(vectors.indptr)
    svm = LinearSVC(C=COST, dual=True, tol=TOLERANCE, fit_intercept=False, random_state=0)
    rows = []
    for labels in carried.T.tocsr():
        weights = np.zeros((1, vectors.shape[1]))
        weights[0, -1] = 1  # A tag that every question has needs no SVM.
        if labels.nnz < vectors.shape[0]:
            weights = svm.fit(vectors, labels.toarray()).coef_
        rows.append(sparse.csr_array(weights * (abs(weights) >= SMALLEST_WEIGHT), dtype=np.float32))
    return sparse.vstack(rows).T.tocsr()


def _with_intercept(vectors: sparse.csr_array) -> sparse.csr_array:
    ones = sparse.csr_array(np.ones((vectors.shape[0], 1), np.float32))
    return sparse.hstack([vectors, ones], format="csr")
