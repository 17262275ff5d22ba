"""The blobs of a model version: the stored arrays of its snapshots, deltas and fits.

A key is `owner/blob/number`, where the owner is the id of a snapshot or a fit. The number counts
a blob's chunks, except for deltas: each of those is one value, numbered along its chain.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard
from msgspec.structs import replace
from numpy.typing import NDArray

from tagloop.errors import DamagedError
from tagloop.ledger import LogPosition
from tagloop.methods.interface import Arrays, LiveMethod
from tagloop.registry.manifest import DEFAULT_FIT, Chain, Id, next_id
from tagloop.registry.serialization import (
    CHUNK_BYTES,
    deserialize,
    deserialize_notes,
    serialize,
    size_of,
)
from tagloop.rules.rules import Counting
from tagloop.store import Store, Table
from tagloop.tags.spellings import Tally

SERVED, COUNTS = "served", "counts"  # a chain's two sides: for workers, and for the trainer
FIT, SEEN = "fit", "seen"  # a fit's arrays, and fingerprints of the questions it learned from


class DivergedError(DamagedError):
    """A delta belongs to another line of versions, as happens after a store has stepped back."""


class Seen(NamedTuple):
    """Two fingerprints of each question that a fit learned from."""

    ids: NDArray[np.uint64]
    revisions: NDArray[np.uint64]  # of its id, text and tags together


class SnapshotNotes(msgspec.Struct):
    position: LogPosition
    counting: Counting  # the rules under which the questions were counted
    tally: Tally  # of the tags as they were confirmed, before those rules


class DeltaNotes(msgspec.Struct):
    id: Id
    parent: str
    position: LogPosition
    tally: Tally  # what the fold added to it


def blobs_table(site: str) -> Table:
    return Table(site, "model-parts")


def deltas_of(side: str) -> str:
    return f"{side}-changes"


def compress_chunk(chunk: bytes) -> bytes:
    """The value to store. While a snapshot is replaced, the store holds two and their deltas."""
    return zstandard.compress(chunk, 1)


def expand_chunk(stored: bytes | None) -> bytes | None:
    """None if the chunk is missing or damaged. Format 1 stored chunks as they are."""
    if stored is None or not stored.startswith(zstandard.FRAME_HEADER):
        return stored
    with suppress(zstandard.ZstdError):
        # Unlike `decompress`, this does not trust the size that a frame claims.
        return zstandard.ZstdDecompressor().decompressobj().decompress(stored)
    return None


def read_blob(
    store: Store, site: str, owner: str, blob: str, notes_type: Any = Any
) -> tuple[Arrays, Any]:
    """Return arrays and notes."""
    name = f"{owner}/{blob}"
    return deserialize(name, _chunks(store, site, name), notes_type)


def read_notes(store: Store, site: str, snapshot: str) -> SnapshotNotes:
    name = f"{snapshot}/{SERVED}"
    notes: SnapshotNotes = deserialize_notes(name, _chunks(store, site, name), SnapshotNotes)
    return notes


def _chunks(store: Store, site: str, name: str) -> Iterator[bytes | None]:
    """Chunks are read one at a time, so that others can use the store."""
    for number in count():
        yield expand_chunk(*store.get(blobs_table(site), [f"{name}/{number}"]))


def read_fit(store: Store, site: str, fit: str) -> Arrays | None:
    return None if fit == DEFAULT_FIT else read_blob(store, site, fit, FIT)[0]


def read_seen(store: Store, site: str, fit: str) -> Seen:
    if fit == DEFAULT_FIT:
        return Seen(np.empty(0, np.uint64), np.empty(0, np.uint64))
    arrays = read_blob(store, site, fit, SEEN)[0]
    are_lists = all(each.dtype == np.uint64 and each.ndim == 1 for each in arrays.values())
    if arrays.keys() != set(Seen._fields) or not are_lists:
        raise DamagedError(f"{fit}/{SEEN} does not hold lists of fingerprints")
    return Seen(**arrays)


def check_fit(store: Store, site: str, fit: str, method: LiveMethod) -> None:
    """Raise `DamagedError` unless a worker could use the fit, and a trainer renew it."""
    read_seen(store, site, fit)
    method.load_model(method.load_counts(None).serve()).use_fit(read_fit(store, site, fit))


def serialize_delta(
    chain: Chain, sides: Mapping[str, Arrays], tally: Tally, position: LogPosition
) -> tuple[Chain, dict[str, bytes]]:
    """Return the chain with one more delta, and the values to store for that delta."""
    notes = DeltaNotes(next_id(chain.tip), chain.tip, position, tally)
    values = {}
    for side, arrays in sides.items():
        key = f"{chain.snapshot}/{deltas_of(side)}/{chain.length}"
        (values[key],) = map(compress_chunk, serialize(key, arrays, notes, chunk_bytes=sys.maxsize))
    size = chain.delta_bytes + size_of(sides[SERVED])
    return replace(chain, tip=notes.id, length=chain.length + 1, delta_bytes=size), values


def read_deltas(
    store: Store, site: str, chain: Chain, side: str, applied: int, parent: str
) -> Iterator[tuple[Arrays, DeltaNotes]]:
    """Yield the chain's deltas after the first `applied`, which must lead on from `parent`."""
    at_once = min(256, 1 + CHUNK_BYTES * chain.length // (1 + chain.delta_bytes))
    for first in range(applied, chain.length, at_once):
        numbers = range(first, min(first + at_once, chain.length))
        keys = [f"{chain.snapshot}/{deltas_of(side)}/{number}" for number in numbers]
        for key, stored in zip(keys, store.get(blobs_table(site), keys), strict=True):
            arrays, notes = deserialize(key, [expand_chunk(stored)], DeltaNotes)
            if notes.parent != parent:
                raise DivergedError(f"{key} does not follow version {parent}")
            parent = notes.id
            yield arrays, notes
    if parent != chain.tip:
        raise DivergedError(f"the deltas of snapshot {chain.snapshot} do not end at {chain.tip}")
