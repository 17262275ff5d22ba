"""A trainer's writes to one site. Each depends on its lease, and the manifest is written last."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tagloop.errors import TagloopError
from tagloop.ledger import UpdateLog
from tagloop.methods.interface import Arrays
from tagloop.registry.blobs import COUNTS, FIT, SEEN, SERVED, blobs_table, compress_chunk, deltas_of
from tagloop.registry.keys import HOLDER, MANIFEST, model_table
from tagloop.registry.manifest import Manifest, encode_manifest, intact_manifest
from tagloop.registry.serialization import serialize
from tagloop.store import Store, Transaction

LAST_FIT_CHUNK, LAST_SNAPSHOT_CHUNK = "last-chunk", "last-base-chunk"
REMOVALS_AT_ONCE = 128


class OvertakenError(TagloopError):
    """The lease has passed on, or the store is no longer where this trainer left it."""


class Publisher:
    """One thread uses it at a time. Its commits fail once the site's holder is not `fence`."""

    def __init__(self, store: Store, site: str, fence: bytes) -> None:
        self._store = store
        self._site = site
        self._model = model_table(site)
        self._blobs = blobs_table(site)
        self._fence = fence
        self._last_chunk: bytes | None = None  # of the blobs that await their manifest
        self._marker = LAST_FIT_CHUNK
        self._is_closed = False
        self._unfinished: set[str] = set()  # the owners that `collect` spares
        self.spared: set[str] = set()  # likewise, for as long as this publisher's user says

    def for_snapshot(self, owners: Iterable[str]) -> Publisher:
        """Return a second publisher, whose blobs `collect` spares until it is closed."""
        other = Publisher(self._store, self._site, self._fence)
        other._marker, other._unfinished = LAST_SNAPSHOT_CHUNK, self._unfinished
        self._unfinished.update(owners)
        return other

    def close(self) -> None:
        self._is_closed = True
        self._unfinished.clear()

    def write_blob(self, owner: str, blob: str, arrays: Arrays, notes: Any = None) -> None:
        """Store arrays that no manifest names yet. If none ever does, `collect` removes them."""
        name = f"{owner}/{blob}"
        for number, chunk in enumerate(serialize(name, arrays, notes)):
            key = f"{name}/{number}"
            transaction = self.transaction()
            transaction.put(self._blobs, {key: compress_chunk(chunk)})
            transaction.put(self._model, {self._marker: key.encode()})
            if self._is_closed or not self._store.commit(transaction):
                raise OvertakenError(f"{name} was cut short")
            self._last_chunk = key.encode()

    def publish(
        self,
        parent: str | None,
        successor: Callable[[Manifest | None], Manifest],
        deltas: Mapping[str, bytes] | None = None,
    ) -> Manifest:
        """Replace the manifest, if its chain still ends at `parent` and the log has not changed.

        `successor` is given the manifest as it is now, since an operator may have chosen another
        fit. Serialized `deltas` are stored in the same commit.
        """
        refused: object = self
        while True:
            (stored,) = self._store.get(self._model, [MANIFEST])
            current = intact_manifest(stored)
            if stored == refused or (current.chain.tip if current else None) != parent:
                raise OvertakenError(f"version {parent} cannot be built on")
            manifest = successor(current)
            transaction = self.transaction()
            transaction.expect(self._model, {MANIFEST: stored})
            UpdateLog(self._store, self._site).require(transaction, manifest.position)
            transaction.put(self._blobs, deltas or {})
            transaction.put(self._model, {MANIFEST: encode_manifest(manifest)})
            if self._store.commit(transaction):
                self._last_chunk = None
                return manifest
            refused = stored

    def answer(self, request: str, as_read: bytes | None) -> None:
        """Remove a request that is done, unless it was made again meanwhile."""
        if as_read is not None:
            transaction = self.transaction()
            transaction.expect(self._model, {request: as_read})
            transaction.remove(self._model, [request])
            self._store.commit(transaction)

    def collect(self) -> None:
        """Remove the blobs that the manifest does not name: old ones, and those a crash left."""
        self._last_chunk = None
        while True:
            keys = self._store.keys(self._blobs)
            (stored,) = self._store.get(self._model, [MANIFEST])
            kept = _named_blobs(intact_manifest(stored))
            unnamed = [
                key
                for key in keys
                if key.rpartition("/")[0] not in kept
                and key.partition("/")[0] not in self._unfinished | self.spared
            ]
            for first in range(0, len(unnamed), REMOVALS_AT_ONCE):
                transaction = self.transaction()
                transaction.expect(self._model, {MANIFEST: stored})
                transaction.remove(self._blobs, unnamed[first : first + REMOVALS_AT_ONCE])
                if not self._store.commit(transaction):
                    break
            else:
                return
            if self._store.get(self._model, [HOLDER]) != [self._fence]:
                raise OvertakenError("the lease has passed on")

    def transaction(self) -> Transaction:
        """Begin a transaction that fails once the lease has passed on."""
        transaction = Transaction()
        transaction.expect(self._model, {HOLDER: self._fence})
        if self._last_chunk:  # A store that has lost its last second has lost chunks too.
            transaction.expect(self._model, {self._marker: self._last_chunk})
        return transaction


def _named_blobs(manifest: Manifest | None) -> set[str]:
    if manifest is None:
        return set()
    sides = [(manifest.chain, SERVED), (manifest.chain, COUNTS), (manifest.fallback, SERVED)]
    return {
        f"{chain.snapshot}/{blob}"
        for chain, side in sides
        if chain
        for blob in (side, deltas_of(side))
    } | {f"{fit}/{blob}" for fit in manifest.fit_history.ids for blob in (FIT, SEEN)}
