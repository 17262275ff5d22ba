"""Boilerplate: lines that many of a site's questions have, as from a template or a signature.

Their words are not the author's, so a query has each such line as one term instead.
"""

import numpy as np

from tagloop.kernels import Keys, inline, kernel, stage
from tagloop.kernels.intrinsics import prefetch
from tagloop.kernels.key_index import prefetch_probe, probe
from tagloop.methods.default.index.postings import BOILERPLATE
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.schema import DOC_FREQ
from tagloop.text.keys import FIRST_MARK
from tagloop.text.words import Words

_MIN_WORDS = 3  # in neighbouring lines of boilerplate; fewer recur by chance, as a file's name does


@kernel
def without_boilerplate(index: Index, words: Words) -> Words:
    copy = Words(words.keys.copy(), words.bounds.copy())
    remove_boilerplate(index, copy)
    return copy


@stage
def remove_boilerplate(index: Index, words: Words) -> None:
    """In place, keep only the key of a line of boilerplate, and only the words of other lines."""
    keys, bounds = words
    mask = np.uint64(len(index.slots) - 1)
    for key in keys:
        prefetch(index.slots, (key & mask) * np.uint64(key < FIRST_MARK))
    for key in keys:
        if key < FIRST_MARK:
            prefetch_probe(index.slots, index.keys, key)
    start = kept = 0
    for text in range(len(bounds) - 1):
        # Of the keys that are kept, those from `run` are boilerplate, up to this `line`.
        run, line, run_words = kept, kept, 0
        for at in range(np.uint64(start), np.uint64(bounds[text + 1])):
            key = keys[np.uint64(kept)] = keys[at]
            if key >= FIRST_MARK:
                kept += 1
                continue
            row = index.slots[probe(index.slots, index.keys, key)]
            if row >= 0 and index.rows[row, DOC_FREQ] >= BOILERPLATE:
                run_words, kept = run_words + kept - line, kept + 1
            else:
                run = kept = _end_run(keys, run, line, kept, run_words)
                run_words = 0
            line = kept
        start = bounds[text + 1]
        bounds[text + 1] = kept = _end_run(keys, run, line, kept, run_words)


@inline
def _end_run(keys: Keys, run: int, line: int, end: int, run_words: int) -> int:
    """Keep either the lines' keys of a run, or its words, and then all up to `end`."""
    if run == line:
        return end
    kept = run
    for at in range(run, end):
        key = keys[kept] = keys[at]
        kept += at >= line or (key < FIRST_MARK) == (run_words >= _MIN_WORDS)
    return kept
