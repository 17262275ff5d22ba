"""A hash table from 64-bit keys to row numbers, for kernels."""

import numpy as np

from tagloop.kernels import Ints, Keys, kernel, step


class KeyIndex:
    """Numbers well-mixed keys in the order that they first come."""

    def __init__(self, keys: Keys | None = None) -> None:
        self._keys = np.empty(0, np.uint64) if keys is None else keys
        self.size = len(self._keys)
        self.slots = placed(self._keys, self.size)

    @property
    def keys(self) -> Keys:
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Ints:
        """The row of each key, or -1."""
        return _find_all(self.slots, self._keys, keys)

    def add(self, keys: Keys) -> Ints:
        """The row of each key, new keys taking the next rows."""
        rows = np.empty(len(keys), np.int32)
        done = 0
        while True:
            done, self.size = _add(self.slots, self._keys, self.size, keys, rows, done)
            if done == len(keys):
                return rows
            room = self.size + max(self.size // 2, min(len(keys) - done, 1 << 16))
            self._keys = np.concatenate([self.keys, np.empty(room - self.size, np.uint64)])
            if 2 * room > len(self.slots):
                self.slots = placed(self.keys, room)


@step
def probe(slots: Ints, known: Keys, key: np.uint64) -> np.uint64:
    """The slot that holds the key's row, or the free one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] >= 0 and known[np.uint32(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def empty_slots(room: int) -> Ints:
    """Slots for `room` keys, at most half full."""
    size = 4
    while size < 2 * room:
        size *= 2
    slots = np.empty(size, np.int32)
    slots.fill(-1)
    return slots


@kernel
def placed(keys: Keys, room: int) -> Ints:
    slots = empty_slots(room)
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
