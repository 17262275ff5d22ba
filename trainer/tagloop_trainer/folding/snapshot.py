"""A new base on its way into the store."""

from concurrent.futures import Future, wait

from msgspec.structs import replace

from tagloop.background import in_background
from tagloop.ledger import LogPosition
from tagloop.methods.interface import Counts, LiveMethod
from tagloop.registry.blobs import COUNTS, SERVED
from tagloop.registry.manifest import Chain, next_id
from tagloop.registry.serialization import size_of
from tagloop.rules import Rules
from tagloop_trainer.folding.recount import Progress
from tagloop_trainer.metrics import FOLD_SECONDS
from tagloop_trainer.publisher import Publisher


class NewSnapshot:
    """The counts as they stand now. Folds may go on, and lengthen `chain`, while it is written.

    A twin is a second copy of the served side, to fall back on when older versions must go.
    """

    def __init__(
        self,
        publisher: Publisher,
        method: LiveMethod,
        counts: Counts,
        position: LogPosition,
        synonyms: Rules,
        previous: str | None,
        *,
        with_twin: bool,
        request: bytes | None,
    ) -> None:
        def chain_after(tip: str | None) -> Chain:
            base = next_id(tip)
            return Chain(base, counts.questions, position.updates, 0, base)

        self._twin = chain_after(previous) if with_twin else None
        self.chain = chain_after(self._twin.tip if self._twin else previous)
        self.erase_by: float | None = None  # set if a question is removed meanwhile
        self.request = request  # for a base, if one was open when this began
        self._owners = [chain.snapshot for chain in (self._twin, self.chain) if chain]
        self._method = method
        self._dumped = counts.dump()
        self._notes = {"position": list(position), "synonyms": synonyms.chain_ends}
        self._served_bytes = 0
        self._writing: Future[None] | None = None
        self.publisher = publisher.for_base(self._owners)

    @property
    def is_written(self) -> bool:
        """Or has failed, which `finish` will say."""
        return self._writing is not None and self._writing.done()

    def write_beside(self) -> None:
        def write() -> None:
            with FOLD_SECONDS.labels("base").time():
                self._write(progress=lambda _: None)

        self._writing = in_background(write)

    def finish(self, progress: Progress) -> tuple[Chain, Chain | None]:
        """The chain and its twin, once all is in the store."""
        if self._writing:
            self._writing.result()
        else:
            self._write(progress)
        twin = self._twin and replace(self._twin, snapshot_bytes=self._served_bytes)
        return replace(self.chain, snapshot_bytes=self._served_bytes), twin

    def close(self) -> None:
        """From now on, whatever of it no head names can be collected."""
        self.publisher.close()
        if self._writing:
            wait([self._writing])

    def _write(self, progress: Progress) -> None:
        dumped, self._dumped = self._dumped, {}
        served = self._method.load_counts(dumped).serve()
        self._served_bytes = size_of(served)
        for owner in self._owners:
            self.publisher.write_blob(owner, SERVED, served)
            progress(0)
        del served
        self.publisher.write_blob(self._owners[-1], COUNTS, dumped, self._notes)
