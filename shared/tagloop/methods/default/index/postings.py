"""Postings: the few cells of each term that workers are served, which bound a question's cost."""

import math

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bytes, Ints, Keys, inline, kernel
from tagloop.kernels.key_index import KeyIndex
from tagloop.kernels.simd import Lanes, largest, log, spread
from tagloop.methods.default import schema
from tagloop.methods.default.index.count_table import CountTable
from tagloop.methods.default.index.posting_codec import put_posting, tag_of, weight_of
from tagloop.methods.default.index.sparse_table import SparseRows, cells_of
from tagloop.methods.default.schema import COUNT, DOC_FREQ, LENGTH, TAG
from tagloop.text.keys import FIRST_MARK

BOILERPLATE = 10  # questions that hold the same line
BEST = 20
MAX_POSTINGS = BEST + 8  # The rest are for young tags, whose counts are too low to compete.
_YOUNG = 20  # questions
_MIN_LIFT = 1.2
_MIN_YOUNG_MERIT = 3.0
_MAX_SERVED_CELLS = 20_000_000  # at 8 bytes each
_COMMON = 255  # A term of so many questions is served however large the site is.
_MANY_TAGS, _COMMON_SHARE, _STEP = 1000, 0.05, 0.01
# Weights are whole numbers, so that a centroid's length is kept exactly as rows are replaced.
_WEIGHT_UNIT = 64
_LOGS = np.log(np.maximum(np.arange(256), 1))

_Doubles = NDArray[np.float64]


@inline
def idf(doc_freq: Lanes, questions: int) -> Lanes:
    """The inverse document frequency of terms that `doc_freq` of the questions hold."""
    return log((questions + 1) / (doc_freq + 1)) + 0.5


def served_keys(counts: CountTable, tag_sizes: Ints, tags: Keys) -> Keys:
    """Return the terms that fit a worker's memory, with `tags`. A large site leaves out its rarest.

    Common terms come first, so that a processor's cache holds more of them.
    """
    always, costs, found = KeyIndex(tags), np.zeros(_COMMON + 1), []
    for part in counts.read_all():
        doc_freq = part.rows[:, DOC_FREQ].clip(0, _COMMON).astype(np.uint8)
        # A line is of use only once it is boilerplate. A delta brings it when that happens.
        doc_freq *= (part.keys >= FIRST_MARK) | (doc_freq >= BOILERPLATE)
        doc_freq[always.find(part.keys) >= 0] = _COMMON
        # A row and its key take as much memory as five postings.
        costs += np.bincount(doc_freq, np.minimum(part.rows[:, LENGTH], BEST) + 5, len(costs))
        found.append((part.keys, doc_freq, _smallest_tags(part, tag_sizes)))
    least = min(max(1, int((np.cumsum(costs[::-1]) > _MAX_SERVED_CELLS).sum())), _COMMON)
    served = []
    for keys, doc_freq, smallest in found:
        # A tag with fewer questions than the least would lose all its own words.
        is_served = (doc_freq >= least) | ((smallest < least) & (doc_freq > 0))
        served.append((keys[is_served], doc_freq[is_served]))
    keys, doc_freq = map(np.concatenate, zip(*served, strict=True))
    return keys.take(np.argsort(_COMMON - doc_freq, kind="stable"))


@kernel
def _smallest_tags(counts: SparseRows, tag_sizes: Ints) -> Bytes:
    """Return the questions of each row's smallest tag, up to `_COMMON`."""
    found = np.empty(len(counts.keys), np.uint8)
    for row in range(len(found)):
        smallest = _COMMON
        for cell in cells_of(counts.rows, row):
            smallest = min(smallest, tag_sizes[np.uint32(counts.cells[cell, TAG])])
        found[row] = smallest
    return found


def changed_keys(counts: CountTable, delta: SparseRows, questions: int) -> Keys:
    """Return the terms whose postings a fold calls for, rare ones too: they show a new tag.

    Among many tags, a common word has thousands of cells and says little. So its postings wait
    until its count has grown by a step. Removals never wait, or a posting could outlive its tag.
    """
    if counts.tag_count < _MANY_TAGS or delta.cells.min(initial=0) < 0:
        return delta.keys
    now = counts.doc_freqs(delta.keys)
    steps = np.log1p([now - delta.rows[:, DOC_FREQ], now]) // _STEP
    return delta.keys.compress((now < _COMMON_SHARE * questions) | (steps[0] != steps[1]))


def select_postings(
    counts: CountTable, keys: Keys, tag_sizes: Ints, tag_keys: Keys, questions: int
) -> SparseRows:
    """Return the postings of the keys' rows: their best cells, and young tags' cells."""
    # A trace of the tag's key breaks ties the same way whatever order the counts came in.
    log_rarity = np.log(max(questions, 1) / np.maximum(tag_sizes, 1)) + tag_keys * 1e-26
    parts = counts.read(keys)
    return SparseRows.joined([_postings(part, tag_sizes, log_rarity, questions) for part in parts])


@kernel
def _postings(
    counts: SparseRows, tag_sizes: Ints, log_rarity: _Doubles, questions: int
) -> SparseRows:
    capacity = 0
    for row in range(len(counts.keys)):
        capacity += min(counts.rows[row, LENGTH], MAX_POSTINGS)
    rows = np.empty((len(counts.keys), schema.ROW_WIDTH), np.int32)
    postings, size = np.empty((capacity, schema.POSTING_WIDTH), np.int32), 0
    chosen, merits = np.empty(len(tag_sizes), np.int32), np.empty(len(tag_sizes))
    best, best_young = np.empty(BEST), np.empty(MAX_POSTINGS - BEST)
    for row in range(len(rows)):
        doc_freq, length = max(counts.rows[row, DOC_FREQ], 1), counts.rows[row, LENGTH]
        if length > BEST:
            length = _shortlist(counts, row, tag_sizes, log_rarity, chosen, merits, best)
            length = _choose(counts, tag_sizes, chosen[:length], merits, best[-1], best_young)
        else:  # On a small site, even a cell without lift says something.
            for offset in range(length):
                chosen[offset] = counts.rows[row, schema.START] + offset
        rows[row, schema.START] = size
        rows[row, LENGTH] = rows[row, schema.CAPACITY] = length
        for column in (DOC_FREQ, schema.TITLE_FREQ):
            rows[row, column] = counts.rows[row, column]
        term_idf = largest(idf(spread(doc_freq), questions))
        for offset in range(length):
            cell = np.uint32(chosen[offset])
            tag, count = counts.cells[cell, TAG], counts.cells[cell, COUNT]
            title_count = counts.cells[cell, schema.TITLE_COUNT]
            excess = max(1 - doc_freq * tag_sizes[tag] / (count * (questions + 1.0)), 0.0)
            weight = math.sqrt(count + 2.0 * title_count) * term_idf * excess
            put_posting(postings, size, tag, count, title_count, int(weight * _WEIGHT_UNIT))
            size += 1
    return SparseRows(counts.keys, rows, postings[:size])


@inline
def _shortlist(
    counts: SparseRows,
    row: int,
    tag_sizes: Ints,
    log_rarity: _Doubles,
    cells: Ints,
    merits: _Doubles,
    best: _Doubles,
) -> int:
    """List the cells that may be served, with their merits, and leave the greatest in `best`.

    A cell's merit is count × log lift. Lift is how many times likelier the term makes the tag.
    """
    log_doc_freq, listed = math.log(max(counts.rows[row, DOC_FREQ], 1)), 0
    best.fill(1e-9)
    for cell in cells_of(counts.rows, row):
        count = counts.cells[cell, COUNT]
        log_count = _LOGS[np.uint32(count)] if 0 <= count < len(_LOGS) else math.log(count)
        log_lift = log_count - log_doc_freq + log_rarity[np.uint32(counts.cells[cell, TAG])]
        merit = count * log_lift * (log_lift > math.log(_MIN_LIFT))
        is_young = (merit >= _MIN_YOUNG_MERIT) & _is_young(counts, cell, tag_sizes)
        if (merit >= best[BEST - 1]) | is_young:
            _keep_best(best, merit)
            cells[listed], merits[listed] = cell, merit
            listed += 1
    return listed


@inline
def _choose(
    counts: SparseRows,
    tag_sizes: Ints,
    cells: Ints,
    merits: _Doubles,
    least: float,
    young: _Doubles,
) -> int:
    """Move the cells that reach `least`, and the best young ones, to the front. Count them."""
    young.fill(_MIN_YOUNG_MERIT)
    for at, cell in enumerate(cells):
        if merits[at] < least and _is_young(counts, cell, tag_sizes):
            _keep_best(young, merits[at])
    kept = 0
    for at, cell in enumerate(cells):
        if merits[at] >= least or (merits[at] >= young[-1] and _is_young(counts, cell, tag_sizes)):
            cells[kept] = cell
            kept += 1
    return min(kept, MAX_POSTINGS)


@inline
def _is_young(counts: SparseRows, cell: int, tag_sizes: Ints) -> bool:
    """Whether the cell's tag has few questions, most of which hold the term."""
    size = tag_sizes[np.uint32(counts.cells[cell, TAG])]
    return bool((size <= _YOUNG) & (counts.cells[cell, COUNT] * 2 > size))


@inline
def _keep_best(best: _Doubles, merit: float) -> None:
    place = len(best) - 1
    if merit > best[place]:
        while place > 0 and best[place - 1] < merit:
            best[place] = best[place - 1]
            place -= 1
        best[place] = merit


@kernel
def add_squares(squares: NDArray[np.int64], postings: SparseRows, numbers: Ints, sign: int) -> None:
    """Add the squared weights in those rows to each tag's total in `squares`, or take them out."""
    for row in numbers:
        for cell in cells_of(postings.rows, row):
            weight = np.int64(weight_of(postings.cells, cell))
            squares[tag_of(postings.cells, cell)] += sign * weight * weight
