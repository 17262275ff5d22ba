"""A trainer's writes to one site: each fenced by its lease, and the head always last."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tagloop.errors import TagloopError
from tagloop.ledger import UpdateLog
from tagloop.methods.interface import Arrays
from tagloop.registry.blobs import COUNTS, FIT, SEEN, SERVED, blobs_table, deltas_of
from tagloop.registry.keys import HOLDER, MANIFEST, model_table
from tagloop.registry.manifest import Manifest, encode_manifest, intact_manifest
from tagloop.registry.serialization import serialize
from tagloop.store import Store, Transaction

LAST_FIT_CHUNK, LAST_BASE_CHUNK = "last-chunk", "last-base-chunk"
REMOVALS_AT_ONCE = 128


class OvertakenError(TagloopError):
    """The lease has passed on, or the store is no longer where this trainer left it."""


class Publisher:
    """For one thread at a time."""

    def __init__(self, store: Store, site: str, fence: bytes) -> None:
        self._store = store
        self._site = site
        self._model = model_table(site)
        self._parts = blobs_table(site)
        self._fence = fence
        self._last_chunk: bytes | None = None  # of the parts that await their head
        self._marker = LAST_FIT_CHUNK
        self._is_closed = False
        self._unfinished: set[str] = set()  # owners that `collect` spares

    def for_base(self, owners: Iterable[str]) -> "Publisher":
        """Another, to write and publish a base with. `collect` spares that until it is closed."""
        other = Publisher(self._store, self._site, self._fence)
        other._marker, other._unfinished = LAST_BASE_CHUNK, self._unfinished
        self._unfinished.update(owners)
        return other

    def close(self) -> None:
        self._is_closed = True
        self._unfinished.clear()

    def write_blob(self, owner: str, part: str, arrays: Arrays, notes: Any = None) -> None:
        """Store arrays that nothing names yet. If no head ever does, `collect` removes them."""
        name = f"{owner}/{part}"
        for number, chunk in enumerate(serialize(name, arrays, notes)):
            key = f"{name}/{number}"
            transaction = self._transaction()
            transaction.put(self._parts, {key: chunk})
            transaction.put(self._model, {self._marker: key.encode()})
            if self._is_closed or not self._store.commit(transaction):
                raise OvertakenError(f"{name} was cut short")
            self._last_chunk = key.encode()

    def publish(
        self,
        parent: str | None,
        successor: Callable[[Manifest | None], Manifest],
        changes: Mapping[str, bytes] | None = None,
    ) -> Manifest:
        """Move the head, if the chain still ends at `parent` and the log has what was folded.

        `successor` is given the head as it is now, since an operator may have chosen another
        fit. Packed `changes` are stored in the same commit.
        """
        refused: object = self
        while True:
            (stored,) = self._store.get(self._model, [MANIFEST])
            current = intact_manifest(stored)
            if stored == refused or (current.chain.tip if current else None) != parent:
                raise OvertakenError(f"version {parent} cannot be built on")
            head = successor(current)
            transaction = self._transaction()
            transaction.expect(self._model, {MANIFEST: stored})
            UpdateLog(self._store, self._site).require(transaction, head.position)
            transaction.put(self._parts, changes or {})
            transaction.put(self._model, {MANIFEST: encode_manifest(head)})
            if self._store.commit(transaction):
                self._last_chunk = None
                return head
            refused = stored

    def answer(self, request: str, as_read: bytes | None) -> None:
        """Remove a request that is done, unless it was made again meanwhile."""
        if as_read is not None:
            transaction = self._transaction()
            transaction.expect(self._model, {request: as_read})
            transaction.remove(self._model, [request])
            self._store.commit(transaction)

    def collect(self) -> None:
        """Remove all that the head does not name: old versions, and what a crash left behind."""
        self._last_chunk = None
        while True:
            keys = self._store.keys(self._parts)
            (stored,) = self._store.get(self._model, [MANIFEST])
            kept = _named_parts(intact_manifest(stored))
            unnamed = [
                key
                for key in keys
                if key.rpartition("/")[0] not in kept
                and key.partition("/")[0] not in self._unfinished
            ]
            for first in range(0, len(unnamed), REMOVALS_AT_ONCE):
                transaction = self._transaction()
                transaction.expect(self._model, {MANIFEST: stored})
                transaction.remove(self._parts, unnamed[first : first + REMOVALS_AT_ONCE])
                if not self._store.commit(transaction):
                    break
            else:
                return
            if self._store.get(self._model, [HOLDER]) != [self._fence]:
                raise OvertakenError("the lease has passed on")

    def _transaction(self) -> Transaction:
        transaction = Transaction()
        transaction.expect(self._model, {HOLDER: self._fence})
        if self._last_chunk:  # a store that lost its last second has lost chunks
            transaction.expect(self._model, {self._marker: self._last_chunk})
        return transaction


def _named_parts(head: Manifest | None) -> set[str]:
    if head is None:
        return set()
    sides = [(head.chain, SERVED), (head.chain, COUNTS), (head.fallback, SERVED)]
    return {
        f"{chain.snapshot}/{part}"
        for chain, side in sides
        if chain
        for part in (side, deltas_of(side))
    } | {f"{fit.id}/{part}" for fit in head.fit_history.fits for part in (FIT, SEEN)}
