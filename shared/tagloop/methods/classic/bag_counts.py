"""How often each term occurs under each tag: exact counts that fold and unfold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagloop.kernels import Keys
from tagloop.kernels.buffers import grown
from tagloop.kernels.key_index import KeyIndex
from tagloop.methods.classic.bags import Analyzer, Bags, Labels, labels_of
from tagloop.methods.classic.vocabulary import questions_with
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import ArraySpec, check_arrays, pack_names, require, unpack_names
from tagloop.questions import Tagged

type Whole = NDArray[np.int64]

# Recent changes are kept apart until they are this share of the rest, so that a fold is cheap.
MERGE_SHARE = 0.1

ARRAYS = {
    "terms": ArraySpec(np.uint64, ("terms",), "the terms' keys", distinct=True),
    "tags": ArraySpec(np.uint8, ("name bytes",), "the tags' names, as a JSON list"),
    "pairs": ArraySpec(np.int64, (3, "pairs"), "a term's index, a tag's index, and their count"),
    "term_totals": ArraySpec(np.int64, ("terms", 2), "occurrences, and questions"),
    "tag_totals": ArraySpec(np.int64, ("tags", 2), "occurrences of terms, and questions"),
    "totals": ArraySpec(np.int64, (3,), "occurrences, questions, and those with several tags"),
}


def change_of(bags: Bags, labels: Labels, signs: Whole) -> Arrays:
    """The counts of some questions, each put in (sign 1) or taken out (-1)."""
    signed = sparse.diags_array(signs, dtype=np.int64)
    counts = (signed @ bags.counts).tocsr()
    pairs = (counts.T @ labels.carried).tocoo()
    lengths = bags.counts.sum(axis=1)
    several_tags = np.diff(labels.carried.indptr) > 1
    term_questions = questions_with(bags.counts[signs > 0]) - questions_with(bags.counts[signs < 0])
    return {
        "terms": bags.terms,
        "tags": pack_names(labels.names),
        "pairs": np.stack([pairs.row, pairs.col, pairs.data]).astype(np.int64),
        "term_totals": np.stack([counts.sum(axis=0), term_questions], axis=1),
        "tag_totals": labels.carried.T @ np.stack([signs * lengths, signs], axis=1),
        "totals": np.array([signs @ lengths, signs.sum(), signs @ several_tags], np.int64),
    }


class BagCounts:
    """Totals are pairs: occurrences of terms, then questions. A dump is a change from nothing."""

    def __init__(self, analyzer: Analyzer, dumped: Arrays | None = None) -> None:
        self._analyzer = analyzer
        self._terms = KeyIndex()
        self._column_of: dict[str, int] = {}
        self._merged = sparse.csr_array((0, 0), dtype=np.int64)
        self._recent = sparse.csr_array((0, 0), dtype=np.int64)
        self._term_totals: Whole = np.zeros((0, 2), np.int64)
        self._tag_totals: Whole = np.zeros((0, 2), np.int64)
        self._totals: Whole = np.zeros(3, np.int64)
        self._columns: NDArray[np.intp] = np.empty(0, np.intp)
        self.names: list[str] = []  # the tags in use, ascending
        self.distinct_terms = 0
        if dumped is not None:
            self.apply(dumped)

    @property
    def occurrences(self) -> int:
        return int(self._totals[0])

    @property
    def questions(self) -> int:
        return int(self._totals[1])

    @property
    def one_tag(self) -> bool:
        """Whether no question has more than one tag."""
        return not self._totals[2]

    @property
    def tag_totals(self) -> Whole:
        return self._tag_totals[self._columns]

    def tag_counts(self) -> dict[str, int]:
        return dict(zip(self.names, self.tag_totals[:, 1].tolist(), strict=True))

    def look_up(self, terms: Keys) -> tuple[sparse.csr_array, Whole]:
        """For the given terms: their counts under each of `names`, and their totals."""
        rows = self._terms.find(terms)
        known = np.flatnonzero(rows >= 0)
        picker = sparse.csr_array(
            (np.ones(len(known), np.int64), (known, rows[known])), (len(terms), self._terms.size)
        )
        pairs = (picker @ self._merged + picker @ self._recent)[:, self._columns]
        pairs.sort_indices()
        return pairs, picker @ self._term_totals[: self._terms.size]

    def fold(self, removed: Sequence[Tagged], added: Sequence[Tagged]) -> Arrays:
        questions = [*removed, *added]
        signs = np.repeat([-1, 1], [len(removed), len(added)])
        change = change_of(self._analyzer.bags(questions), labels_of(questions), signs)
        self.apply(change)
        return change

    def apply(self, change: Arrays) -> None:
        lengths = check_arrays(ARRAYS, change)
        tags = unpack_names(change["tags"], lengths["tags"])
        term, tag, count = change["pairs"]
        for indexes, axis in ((term, "terms"), (tag, "tags")):
            require(((indexes >= 0) & (indexes < lengths[axis])).all(), f"pairs of unknown {axis}")
        rows = self._terms.add(change["terms"])
        columns = np.array(
            [self._column_of.setdefault(tag, len(self._column_of)) for tag in tags], np.intp
        )
        self._term_totals = grown(self._term_totals, self._terms.size)
        self._tag_totals = grown(self._tag_totals, len(self._column_of))
        self.distinct_terms -= int(np.count_nonzero(self._term_totals[rows, 0]))
        self._term_totals[rows] += change["term_totals"]
        self.distinct_terms += int(np.count_nonzero(self._term_totals[rows, 0]))
        self._tag_totals[columns] += change["tag_totals"]
        self._totals += change["totals"]
        self._add_pairs(rows[term], columns[tag], count)
        in_use = (self._tag_totals[:, 1] > 0).tolist()
        self.names = sorted(tag for tag, column in self._column_of.items() if in_use[column])
        self._columns = np.array([self._column_of[tag] for tag in self.names], np.intp)

    def _add_pairs(self, rows: NDArray[Any], columns: NDArray[Any], counts: Whole) -> None:
        shape = (self._terms.size, len(self._column_of))
        self._merged.resize(shape)
        self._recent.resize(shape)
        self._recent = self._recent + sparse.csr_array((counts, (rows, columns)), shape)
        if self._recent.nnz > MERGE_SHARE * self._merged.nnz:
            self._merged = self._merged + self._recent
            self._recent = sparse.csr_array(shape, dtype=np.int64)

    def dump(self) -> Arrays:
        """In a fixed order, and without the terms and tags that no question has any more."""
        terms = np.sort(self._terms.keys[self._term_totals[: self._terms.size, 0] != 0])
        counts, term_totals = self.look_up(terms)
        pairs = counts.tocoo()
        return {
            "terms": terms,
            "tags": pack_names(self.names),
            "pairs": np.stack([pairs.row, pairs.col, pairs.data]).astype(np.int64),
            "term_totals": term_totals,
            "tag_totals": self.tag_totals,
            "totals": self._totals.copy(),
        }

    def serve(self) -> Arrays:
        return self.dump()

    def serve_delta(self, change: Arrays) -> Arrays:
        return change

    def differences(self, other: BagCounts) -> list[str]:
        own, others = self.dump(), other.dump()
        return [
            f"the {name.replace('_', ' ')} differ"
            for name in own
            if not np.array_equal(own[name], others[name])
        ]
