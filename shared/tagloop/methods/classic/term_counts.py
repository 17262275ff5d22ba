"""How often each term occurs under each tag: exact counts that fold and unfold."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy import sparse

from tagloop.kernels import Keys
from tagloop.keyindex import KeyIndex
from tagloop.methods.classic.bags import Analyzer, Bags, Labels, labels_of
from tagloop.methods.classic.vocabulary import questions_with
from tagloop.methods.interface import Arrays
from tagloop.questions import Tagged

Whole: TypeAlias = NDArray[np.int64]

# Recent changes are kept apart until they are this share of the rest, so that a fold is cheap.
MERGE_SHARE = 0.1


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
        "tags": np.frombuffer(orjson.dumps(labels.names), np.uint8).copy(),
        "pairs": np.stack([pairs.row, pairs.col, pairs.data]).astype(np.int64),
        "term_totals": np.stack([counts.sum(axis=0), term_questions], axis=1),
        "tag_totals": labels.carried.T @ np.stack([signs * lengths, signs], axis=1),
        "totals": np.array([signs @ lengths, signs.sum(), signs @ several_tags], np.int64),
    }


class TermCounts:
    """Totals are pairs: occurrences of terms, then questions. A dump is a change from nothing."""

    def __init__(self, analyzer: Analyzer, dumped: Arrays | None = None) -> None:
        self._analyzer = analyzer
        self._terms = KeyIndex()
        self._column_of: dict[str, int] = {}
        self._settled = sparse.csr_array((0, 0), dtype=np.int64)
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

    def look_up(self, terms: Keys) -> tuple[sparse.csr_array, Whole]:
        """For the given terms: their counts under each of `names`, and their totals."""
        rows = self._terms.find(terms)
        known = np.flatnonzero(rows >= 0)
        picker = sparse.csr_array(
            (np.ones(len(known), np.int64), (known, rows[known])), (len(terms), self._terms.size)
        )
        pairs = (picker @ self._settled + picker @ self._recent)[:, self._columns]
        pairs.sort_indices()
        return pairs, picker @ self._term_totals[: self._terms.size]

    def fold(self, removed: Sequence[Tagged], added: Sequence[Tagged]) -> Arrays:
        questions = [*removed, *added]
        signs = np.repeat([-1, 1], [len(removed), len(added)])
        change = change_of(self._analyzer.bags(questions), labels_of(questions), signs)
        self.apply(change)
        return change

    def apply(self, change: Arrays) -> None:
        rows = self._terms.add(change["terms"])
        tags = orjson.loads(change["tags"].tobytes())
        columns = np.array(
            [self._column_of.setdefault(tag, len(self._column_of)) for tag in tags], np.intp
        )
        self._term_totals = _with_room(self._term_totals, self._terms.size)
        self._tag_totals = _with_room(self._tag_totals, len(self._column_of))
        self.distinct_terms -= int(np.count_nonzero(self._term_totals[rows, 0]))
        self._term_totals[rows] += change["term_totals"]
        self.distinct_terms += int(np.count_nonzero(self._term_totals[rows, 0]))
        self._tag_totals[columns] += change["tag_totals"]
        self._totals += change["totals"]
        term, tag, count = change["pairs"]
        self._add_pairs(rows[term], columns[tag], count)
        in_use = (self._tag_totals[:, 1] > 0).tolist()
        self.names = sorted(tag for tag, column in self._column_of.items() if in_use[column])
        self._columns = np.array([self._column_of[tag] for tag in self.names], np.intp)

    def _add_pairs(self, rows: NDArray[Any], columns: NDArray[Any], counts: Whole) -> None:
        shape = (self._terms.size, len(self._column_of))
        self._settled.resize(shape)
        self._recent.resize(shape)
        self._recent = self._recent + sparse.csr_array((counts, (rows, columns)), shape)
        if self._recent.nnz > MERGE_SHARE * self._settled.nnz:
            self._settled = self._settled + self._recent
            self._recent = sparse.csr_array(shape, dtype=np.int64)

    def dump(self) -> Arrays:
        """In a fixed order, and without the terms and tags that no question has any more."""
        terms = np.sort(self._terms.keys[self._term_totals[: self._terms.size, 0] != 0])
        counts, term_totals = self.look_up(terms)
        pairs = counts.tocoo()
        return {
            "terms": terms,
            "tags": np.frombuffer(orjson.dumps(self.names), np.uint8).copy(),
            "pairs": np.stack([pairs.row, pairs.col, pairs.data]).astype(np.int64),
            "term_totals": term_totals,
            "tag_totals": self.tag_totals,
            "totals": self._totals.copy(),
        }

    def serve(self) -> Arrays:
        return self.dump()

    def serve_change(self, change: Arrays) -> Arrays:
        return change

    def differences(self, other: "TermCounts") -> list[str]:
        own, others = self.dump(), other.dump()
        return [
            f"the {name.replace('_', ' ')} differ"
            for name in own
            if not np.array_equal(own[name], others[name])
        ]


def _with_room(totals: Whole, rows: int) -> Whole:
    if rows <= len(totals):
        return totals
    return np.concatenate([totals, np.zeros((2 * rows - len(totals), 2), np.int64)])
