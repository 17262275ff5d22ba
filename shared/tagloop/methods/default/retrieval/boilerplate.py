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
        run = line = start  # where the lines of boilerplate so far begin, and where this line does
        run_words = 0
        for at in range(start, bounds[text + 1]):
            if keys[np.uint64(at)] >= FIRST_MARK:
                continue
            row = index.slots[probe(index.slots, index.keys, keys[at])]
            if row >= 0 and index.rows[row, DOC_FREQ] >= BOILERPLATE:
                run_words += at - line
            else:
                kept = _keep(keys, run, line, kept, run_words >= _MIN_WORDS)
                kept, run, run_words = _keep(keys, line, at, kept, False), at + 1, 0
            line = at + 1
        start = bounds[text + 1]
        kept = _keep(keys, run, line, kept, run_words >= _MIN_WORDS)
        bounds[text + 1] = kept = _keep(keys, line, start, kept, False)


@inline
def _keep(keys: Keys, start: int, end: int, kept: int, lines: bool) -> int:
    """Move the lines' keys in that range, or else its words, down to `kept`. Return the new end."""
    for at in range(np.uint64(start), np.uint64(end)):
        key = keys[np.uint64(kept)] = keys[at]
        kept += (key < FIRST_MARK) == lines
    return kept
