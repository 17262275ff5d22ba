"""Which terms of a history a method keeps, and their tf-idf weights."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagloop.methods.classic.bags import Analyzer, Bags

BM25_SATURATION = 1.2
BM25_LENGTH_WEIGHT = 0.75


def select_terms(bags: Bags, analyzer: Analyzer) -> Bags:
    """Cut a history's bags to the vocabulary that the options ask for."""
    columns = np.arange(len(bags.terms))
    if analyzer.vocabulary == "bm25":
        columns = _best_of_each_question(bags.counts, analyzer.options.bm25_share)
    commonest = np.argsort(-bags.counts.sum(axis=0)[columns], kind="stable")
    return bags.over(bags.terms[np.sort(columns[commonest[: analyzer.options.vocabulary_size]])])


def questions_with(counts: sparse.csr_array) -> NDArray[np.intp]:
    """Each term's document frequency."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def row_of_each_entry(matrix: sparse.csr_array) -> NDArray[np.intp]:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: NDArray[np.generic]) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _best_of_each_question(counts: sparse.csr_array, share: float) -> NDArray[np.intp]:
    """Every term that is among some question's best `share` by Okapi BM25."""
    rows = row_of_each_entry(counts)
    frequency = questions_with(counts)
    idf = np.log1p((counts.shape[0] - frequency + 0.5) / (frequency + 0.5))
    lengths = counts.sum(axis=1)
    relative_length = lengths[rows] / lengths.mean()
    damping = BM25_SATURATION * (1 + BM25_LENGTH_WEIGHT * (relative_length - 1))
    scores = idf[counts.indices] * counts.data / (counts.data + damping)
    best_first = np.lexsort((-scores, rows))
    rank = np.arange(counts.nnz) - counts.indptr[rows]
    return np.unique(counts.indices[best_first[rank < share * np.diff(counts.indptr)[rows]]])


class TfIdf:
    """`(1 + log tf) · idf` over a history's terms, at unit length."""

    def __init__(self, history: Bags) -> None:
        self._terms = history.terms
        self._idf = 1 + np.log((1 + history.counts.shape[0]) / (1 + questions_with(history.counts)))

    def vectors(self, bags: Bags) -> sparse.csr_array:
        counts = bags.over(self._terms).counts
        weights = (1 + np.log(counts.data)) * self._idf[counts.indices]
        rows = row_of_each_entry(counts)
        lengths = np.sqrt(np.bincount(rows, weights**2))
        return with_values(counts, (weights / lengths[rows]).astype(np.float32))
