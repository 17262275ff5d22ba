"""Each thread keeps its buffers for short calls, which would take longer to make than to use."""

import threading
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Floats, Ints, Keys, kernel
from tagloop.kernels.structref import Box
from tagloop.methods.default.schema import CANDIDATES, HIDDEN_UNITS, SIGNALS
from tagloop.methods.default.signals.first_stage import Workspace, workspace_for
from tagloop.text.words import Words

KEPT_WORDS = 4000  # in all the questions of a call
_LONGEST = Words(np.empty(0, np.uint64), np.array([0, KEPT_WORDS, KEPT_WORDS]))


class Buffers(NamedTuple):
    """All that ranking writes to. Nothing in it carries over from one question to the next."""

    space: Workspace
    best: Ints  # (CANDIDATES,)
    signals: Floats  # (SIGNALS, CANDIDATES)
    spare: Floats  # (HIDDEN_UNITS + 1, CANDIDATES)


class _Kept(threading.local):
    tags = -1
    buffers: Box[Buffers]


_kept = _Kept()


def buffers_for(tags: int, words: Words) -> Box[Buffers]:
    """Return buffers for ranking these questions, in this thread, on a site with so many tags."""
    if len(words.keys) > KEPT_WORDS:
        return _allocate(tags, *words)
    if _kept.tags < tags:
        _kept.buffers, _kept.tags = _allocate(tags, *_LONGEST), tags
    return _kept.buffers


@kernel
def _allocate(tags: int, keys: Keys, bounds: Bounds) -> Box[Buffers]:
    space, best = workspace_for(tags, Words(keys, bounds)), np.empty(CANDIDATES, np.int32)
    rows = np.empty((SIGNALS + HIDDEN_UNITS + 1, CANDIDATES), np.float32)
    return Box(Buffers(space, best, rows[:SIGNALS], rows[SIGNALS:]))
