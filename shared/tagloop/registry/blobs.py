"""Where the arrays of a version are kept, and reading them back.

A key is `owner/part/number`. The owner is a base or a fit. A part is cut into numbered chunks,
except that a base's changes are one value each, numbered along the chain.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tagloop.errors import DamagedError
from tagloop.methods.interface import Arrays
from tagloop.registry.manifest import DEFAULT_FIT, Chain, next_id
from tagloop.registry.serialization import CHUNK_BYTES, deserialize, serialize, size_of
from tagloop.store import Store, Table

SERVED, COUNTS = "served", "counts"  # the two sides of a base
FIT, SEEN = "fit", "seen"  # a fit, and fingerprints of the questions that it learned from


class DivergedError(DamagedError):
    """A change belongs to another line of versions, as after a store has stepped back."""


class Change(NamedTuple):
    id: str
    arrays: Arrays
    position: list[Any]


def blobs_table(site: str) -> Table:
    return Table(site, "model-parts")


def deltas_of(side: str) -> str:
    return f"{side}-changes"


def read_blob(store: Store, site: str, owner: str, part: str) -> tuple[Arrays, Any]:
    """Arrays and notes. One chunk is in memory at a time, and the store is free between them."""
    name = f"{owner}/{part}"
    chunks = (store.get(blobs_table(site), [f"{name}/{number}"])[0] for number in count())
    return deserialize(name, chunks)


def read_fit(store: Store, site: str, fit: str) -> Arrays | None:
    return None if fit == DEFAULT_FIT else read_blob(store, site, fit, FIT)[0]


def read_seen(store: Store, site: str, fit: str) -> NDArray[np.uint64]:
    if fit == DEFAULT_FIT:
        return np.empty(0, np.uint64)
    return read_blob(store, site, fit, SEEN)[0][SEEN]


def serialize_delta(
    chain: Chain, sides: Mapping[str, Arrays], position: Sequence[Any]
) -> tuple[Chain, dict[str, bytes]]:
    """The chain with one more change, and the values to store for it."""
    notes = {"id": next_id(chain.tip), "parent": chain.tip, "position": list(position)}
    values = {}
    for side, arrays in sides.items():
        key = f"{chain.snapshot}/{deltas_of(side)}/{chain.length}"
        (values[key],) = serialize(key, arrays, notes, chunk_bytes=sys.maxsize)
    delta_bytes = chain.delta_bytes + size_of(sides[SERVED])
    return replace(chain, tip=notes["id"], length=chain.length + 1, delta_bytes=delta_bytes), values


def read_deltas(
    store: Store, site: str, chain: Chain, side: str, applied: int, parent: str
) -> Iterator[Change]:
    """The chain's changes after the first `applied`, which must lead on from `parent`."""
    at_once = min(256, 1 + CHUNK_BYTES * chain.length // (1 + chain.delta_bytes))
    for first in range(applied, chain.length, at_once):
        numbers = range(first, min(first + at_once, chain.length))
        keys = [f"{chain.snapshot}/{deltas_of(side)}/{number}" for number in numbers]
        for key, stored in zip(keys, store.get(blobs_table(site), keys), strict=True):
            arrays, notes = deserialize(key, [stored])
            if notes["parent"] != parent:
                raise DivergedError(f"{key} does not follow version {parent}")
            parent = notes["id"]
            yield Change(parent, arrays, notes["position"])
    if parent != chain.tip:
        raise DivergedError(
            f"the changes of base {chain.snapshot} do not end at version {chain.tip}"
        )
