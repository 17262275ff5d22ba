"""Postings: the few cells of each term that workers are served, which bound a question's cost."""

import math

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Flags, Ints, Keys, kernel, step
from tagloop.kernels.lanes import Lanes, largest, log, spread
from tagloop.methods.default.packed import POSTING_WORDS, put_posting, tag_of, weight_of
from tagloop.methods.default.rows import (
    COUNT,
    HEAD_WIDTH,
    LENGTH,
    QUESTIONS,
    ROOM,
    START,
    TAG,
    TITLE_COUNT,
    TITLES,
    Block,
    cells_of,
)

# Weights are whole numbers, so that a centroid's length is kept exactly as rows are replaced.
_WEIGHT_UNIT = 64

BEST = 20
MOST_POSTINGS = BEST + 8  # the rest are for young tags, whose counts are too low to compete
_LEAST_LIFT = 1.2


@step
def inverse_frequency(holders: Lanes, questions: int) -> Lanes:
    return log((questions + 1) / (holders + 1)) + 0.5


@kernel
def select_postings(
    counts: Block, rows: Ints, tag_sizes: Ints, tag_keys: Keys, young: Flags, questions: int
) -> Block:
    """Each row's best cells by count × log lift, and its cells for tags marked `young`."""
    room = 0
    for row in rows:
        room += min(counts.heads[row, LENGTH], MOST_POSTINGS)
    keys, heads = np.empty(len(rows), np.uint64), np.empty((len(rows), HEAD_WIDTH), np.int32)
    postings = np.empty((room, POSTING_WORDS), np.int32)
    # A trace of the tag's key breaks ties the same way whatever order the counts came in.
    log_rarity = np.empty(len(tag_sizes))
    for tag, tag_size in enumerate(tag_sizes):
        log_rarity[tag] = math.log(questions / max(tag_size, 1)) + tag_keys[tag] * 1e-26
    logs = np.empty(256)
    for count in range(len(logs)):
        logs[count] = math.log(max(count, 1))
    merits = np.empty(len(tag_sizes))
    best = np.empty(BEST)
    size = 0
    for index, row in enumerate(rows):
        holders = max(counts.heads[row, QUESTIONS], 1)
        log_holders = math.log(holders)
        # A short row is served whole: on a small site, even a cell without lift says something.
        crowded = counts.heads[row, LENGTH] > BEST
        least = -math.inf
        if crowded:
            best.fill(0.0)
            for offset, cell in enumerate(cells_of(counts.heads, row)):
                count = counts.cells[cell, COUNT]
                log_count = logs[count] if 0 <= count < len(logs) else math.log(count)
                log_lift = log_count - log_holders + log_rarity[counts.cells[cell, TAG]]
                merits[offset] = count * log_lift if log_lift > math.log(_LEAST_LIFT) else 0.0
                _keep_best(best, merits[offset])
            least = max(best[BEST - 1], 1e-9)
        start, spare = size, MOST_POSTINGS - BEST
        rarity = largest(inverse_frequency(spread(holders), questions))
        for offset, cell in enumerate(cells_of(counts.heads, row)):
            tag, count = counts.cells[cell, TAG], counts.cells[cell, COUNT]
            if crowded and merits[offset] < least:
                if not (young[tag] and spare and count * 2 > tag_sizes[tag] and merits[offset] > 3):
                    continue
                spare -= 1
            if size - start == MOST_POSTINGS:
                break
            title_count = counts.cells[cell, TITLE_COUNT]
            excess = max(1 - holders * tag_sizes[tag] / (count * (questions + 1.0)), 0.0)
            weight = math.sqrt(count + 2.0 * title_count) * rarity * excess
            put_posting(postings, size, tag, count, title_count, int(weight * _WEIGHT_UNIT))
            size += 1
        keys[index] = counts.keys[row]
        heads[index, START], heads[index, LENGTH] = start, size - start
        heads[index, ROOM] = size - start
        for column in (QUESTIONS, TITLES):
            heads[index, column] = counts.heads[row, column]
    return Block(keys, heads, postings[:size])


@kernel
def mark_rows_with(counts: Block, tags: Flags, marked: Flags) -> None:
    """Also mark the rows that have a cell for one of the tags."""
    for row in range(len(marked)):
        if not marked[row]:
            for cell in cells_of(counts.heads, row):
                marked[row] |= tags[counts.cells[cell, TAG]]


@step
def _keep_best(best: NDArray[np.float64], merit: float) -> None:
    place = len(best) - 1
    if merit > best[place]:
        while place > 0 and best[place - 1] < merit:
            best[place] = best[place - 1]
            place -= 1
        best[place] = merit


@kernel
def add_squares(squares: NDArray[np.int64], postings: Block, rows: Ints, sign: int) -> None:
    """Add the rows' squared weights to each tag's total, or take them out."""
    for row in rows:
        for cell in cells_of(postings.heads, row):
            weight = np.int64(weight_of(postings.cells, cell))
            squares[tag_of(postings.cells, cell)] += sign * weight * weight
