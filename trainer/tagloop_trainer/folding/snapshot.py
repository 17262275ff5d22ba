"""A new snapshot on its way into the store."""

from concurrent.futures import Future, wait

from msgspec.structs import replace

from tagloop.background import in_background
from tagloop.methods.interface import LiveMethod
from tagloop.registry.blobs import COUNTS, SERVED
from tagloop.registry.manifest import Chain, Manifest, next_id
from tagloop.registry.serialization import size_of
from tagloop_trainer.folding.counts import WorkingCounts
from tagloop_trainer.metrics import FOLD_SECONDS
from tagloop_trainer.progress import Progress
from tagloop_trainer.publisher import Publisher


class NewSnapshot:
    """The counts as they stand now. Folds may go on, and lengthen `chain`, while it is written.

    If a question was removed, every earlier version holds its words and must go. The snapshot
    then gets a twin, a second copy of its served side, for workers to fall back on.
    """

    def __init__(
        self,
        publisher: Publisher,
        method: LiveMethod,
        working: WorkingCounts,
        parent: Manifest | None,
        request: bytes | None,
    ) -> None:
        def chain_after(previous: Chain | None) -> Chain:
            id = next_id(previous.tip if previous else None)
            return Chain(id, working.counts.questions, working.position.updates, 0, id)

        previous = parent.chain if parent else None
        is_erasing = parent and (working.has_removed or parent.erase_by)
        self._twin = chain_after(previous) if is_erasing else None
        self.chain = chain_after(self._twin or previous)
        self.erase_by: float | None = None  # set if a question is removed during the writing
        self.request = request  # the request for a snapshot that this one answers
        self._owners = [chain.snapshot for chain in (self._twin, self.chain) if chain]
        self._method = method
        self._dumped = working.counts.dump()
        self._notes = working.notes()
        self._served_bytes = 0
        self._writing: Future[None] | None = None
        self.publisher = publisher.for_snapshot(self._owners)

    @property
    def is_written(self) -> bool:
        """Whether the background write has ended. If it failed, `finish` raises the error."""
        return self._writing is not None and self._writing.done()

    def write_in_background(self) -> None:
        timed = FOLD_SECONDS.labels("base").time()
        self._writing = in_background(timed(lambda: self._write(progress=lambda _: None)))

    def finish(self, progress: Progress) -> tuple[Chain, Chain | None]:
        """Return the chain and its twin, once all their blobs are in the store."""
        if self._writing:
            self._writing.result()
        else:
            self._write(progress)
        twin = self._twin and replace(self._twin, snapshot_bytes=self._served_bytes)
        return replace(self.chain, snapshot_bytes=self._served_bytes), twin

    def close(self) -> None:
        """Stop writing. From now on its blobs are collected, unless a manifest names them."""
        self.publisher.close()
        if self._writing:
            wait([self._writing])

    def _write(self, progress: Progress) -> None:
        dumped, self._dumped = self._dumped, {}
        served = self._method.load_counts(dumped).serve()
        self._served_bytes = size_of(served)
        for owner in self._owners:
            self.publisher.write_blob(owner, SERVED, served, self._notes)
            progress(0)
        del served
        self.publisher.write_blob(self._owners[-1], COUNTS, dumped, self._notes)
