"""Bounds on how much stored text one step of work holds in memory.

An event of a few bytes can be about a question of several megabytes, so the number of records or
updates says nothing about the memory that they need.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from tagloop.store import Store, Table

MAX_STEP_BYTES = 16 << 20


def keys_that_fit(store: Store, table: Table, keys: Sequence[str]) -> Sequence[str]:
    """The first keys whose values together fit into one step, and always at least one."""
    if len(keys) < 2:
        return keys
    totals = list(accumulate(store.sizes({table: keys})[table]))
    return keys[: max(1, bisect_right(totals, MAX_STEP_BYTES))]
