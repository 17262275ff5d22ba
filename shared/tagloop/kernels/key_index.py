"""A hash table from 64-bit keys to row numbers, for kernels.

Its slots are an array whose length is a power of two. Each holds a row number, or -1 if it is free.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tagloop.kernels import Ints, Keys, inline, kernel
from tagloop.kernels.buffers import grown
from tagloop.kernels.intrinsics import prefetch


class KeyIndex:
    """Numbers well-mixed keys in the order that they first come."""

    def __init__(self, keys: Keys | None = None) -> None:
        self._keys = np.empty(0, np.uint64) if keys is None else keys
        self.size = len(self._keys)
        self.slots = build_slots(self._keys, self.size)

    @property
    def keys(self) -> Keys:
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Ints:
        """Return the row of each key, or -1."""
        return _find_all(self.slots, self._keys, keys)

    def add(self, keys: Keys) -> Ints:
        """Return the row of each key. New keys take the next rows."""
        rows, done = np.empty(len(keys), np.int32), 0
        while True:
            known = self._keys[: len(self.slots) // 2]
            done, self.size = _add(self.slots, known, self.size, keys, rows, done)
            if done == len(keys):
                return rows
            capacity = self.size + min(len(keys) - done, 1 << 16)
            self._keys = grown(self._keys, capacity)
            if 2 * capacity > len(self.slots):
                self.slots = build_slots(self.keys, capacity)


def linear_probe(ends_search: Callable[..., bool]) -> Callable[[Any, Any, np.uint64], np.uint64]:
    """Make a search through slots, which stops where `ends_search(slots, context, slot, key)`."""

    def search(slots: Any, context: Any, key: np.uint64) -> np.uint64:
        mask = np.uint64(len(slots) - 1)
        slot = key & mask
        while not ends_search(slots, context, slot, key):
            slot = (slot + np.uint64(1)) & mask
        return slot

    # numba names machine code after its function, so each search needs a name of its own.
    search.__qualname__ = f"{ends_search.__module__}.search"
    return inline(search)


@inline
def _ends_search(slots: Ints, known: Keys, slot: np.uint64, key: np.uint64) -> bool:
    return bool(slots[slot] < 0 or known[np.uint32(slots[slot])] == key)


# `probe(slots, keys, key)` gives the slot that holds the key's row, or the free one for it.
probe = linear_probe(_ends_search)


@inline
def prefetch_probe(slots: Ints, known: Keys, key: np.uint64) -> None:
    """Prefetch all that `probe` could compare with the key, once its slot is in the cache."""
    mask = np.uint64(len(slots) - 1)
    while slots[key & mask] >= 0:
        prefetch(known, slots[key & mask])
        key += np.uint64(1)


@kernel
def empty_slots(capacity: int) -> Ints:
    """Return enough free slots for that many keys to fill at most half."""
    size = 4
    while size < 2 * capacity:
        size *= 2
    slots = np.empty(size, np.int32)
    slots.fill(-1)
    return slots


@kernel
def build_slots(keys: Keys, capacity: int) -> Ints:
    slots = empty_slots(capacity)
    for row in range(len(keys)):
        slots[probe(slots, keys, keys[row])] = row
    return slots


@kernel
def _find_all(slots: Ints, known: Keys, keys: Keys) -> Ints:
    rows = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        rows[index] = slots[probe(slots, known, keys[index])]
    return rows


@kernel
def _add(slots: Ints, known: Keys, size: int, keys: Keys, rows: Ints, done: int) -> tuple[int, int]:
    """Add `keys[done:]` until `known` is full; return how far it got, and the new size."""
    for index in range(done, len(keys)):
        slot = probe(slots, known, keys[index])
        if slots[slot] < 0:
            if size == len(known):
                return index, size
            slots[slot] = size
            known[size] = keys[index]
            size += 1
        rows[index] = slots[slot]
    return len(keys), size
