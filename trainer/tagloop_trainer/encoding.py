"""The trainer of a site with an encoder, which encodes new texts before they are counted.

Encoding takes a hundred times as long as counting. So it is done a slice at a time, which leaves
other sites their turns, and each slice is stored, which lets an interrupted trainer go on.
"""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tagloop.encoders.vectors import SiteVectors
from tagloop.errors import EncoderError, InputError
from tagloop.ledger import Entry, Ledger, LogGapError, LogPosition
from tagloop.methods.interface import UsesEncoder
from tagloop.registry.blobs import blobs_table
from tagloop.registry.live_model import method_of, recall_vectors
from tagloop.registry.manifest import Manifest, read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.settings import SiteSettings
from tagloop_trainer.folding.plan import Demand
from tagloop_trainer.folding.updater import CountUpdater
from tagloop_trainer.progress import Progress
from tagloop_trainer.publisher import OvertakenError, Publisher
from tagloop_trainer.site_trainer import SiteTrainer, Slots

log = logging.getLogger(__name__)

SLICE_SECONDS, REPORT_SECONDS = 1.0, 10.0
FEW_UPDATES = 100  # A fold encodes so many by itself.
SLICES = "encoded"  # the owner of the stored slices, among the blobs


class EncodingTrainer:
    """Gives the site's own trainer its turn once nothing slow is left for it to do."""

    def __init__(
        self,
        ledger: Ledger,
        settings: SiteSettings,
        fence: bytes,
        progress: Progress,
        is_service: bool,
    ) -> None:
        self.fence = fence
        self._ledger = ledger
        self._settings = settings
        self._progress = progress
        self._is_service = is_service
        self._publisher = Publisher(ledger.store, ledger.site, fence)
        self._publisher.spared.add(SLICES)
        self._trainer: SiteTrainer | None = None  # made in a turn, since it may need a download
        self._old_updater: CountUpdater | None = None
        self._has_counted_vectors = False
        self._backlog: Iterator[Entry] | None = None
        self._done = self._total = 0
        self._next_report = 0.0

    def has_work(self, slots: Slots, last_batch: int, wait_for_refit: bool) -> bool:
        if self._trainer is None or self._backlog is not None:
            return True
        return self._trainer.has_work(slots, last_batch, wait_for_refit)

    def turn(self, wait_for_refit: bool) -> bool:
        manifest = read_manifest(self._ledger.store, self._ledger.site)
        try:
            trainer = self._trainer = self._trainer or self._start(manifest)
        except EncoderError:
            self._fold_into_old_model(manifest)
            raise
        assert isinstance(trainer.method, UsesEncoder)
        is_old = manifest is None or manifest.signature != trainer.method.signature
        with suppress(OvertakenError):
            self._backlog = self._backlog or self._find_backlog(None if is_old else manifest)
            while self._backlog:
                self._encode_slice(self._backlog, trainer.method.vectors)
                if self._backlog and self._is_service:
                    return is_old and self._fold_into_old_model(manifest)
            self._drop_old_updater()
            has_published = trainer.turn(wait_for_refit)
            if self._publisher.spared:
                self._publisher.spared.clear()
                self._publisher.collect()
            return has_published
        return False

    def _start(self, manifest: Manifest | None) -> SiteTrainer:
        ledger, settings = self._ledger, self._settings
        trainer = SiteTrainer(
            ledger, settings, self.fence, self._progress, self._is_service, self._publisher
        )
        assert isinstance(trainer.method, UsesEncoder)
        vectors, blobs = trainer.method.vectors, blobs_table(ledger.site)
        self._has_counted_vectors = recall_vectors(ledger.store, ledger.site, manifest, vectors)
        for key in ledger.store.keys(blobs):
            if key.startswith(f"{SLICES}/{vectors.encoder.digest}-"):
                (stored,) = ledger.store.get(blobs, [key])
                with suppress(ValueError):  # A slice that is cut short is encoded again.
                    rows = np.frombuffer(stored or b"", _slice_type(vectors))
                    vectors.remember(rows["key"], rows["vector"])
        return trainer

    def _find_backlog(self, manifest: Manifest | None) -> Iterator[Entry] | None:
        """`manifest` is None unless it was made with this encoder."""
        ledger, self._done = self._ledger, 0
        self._next_report = time.monotonic() + SLICE_SECONDS
        if manifest is None or not self._has_counted_vectors:
            self._total, self._has_counted_vectors = ledger.totals().confirmed, True
            return (entry for page in ledger.entries() for _, entry in page if entry.confirmed)
        self._total = ledger.log.unfolded(manifest.position)
        return self._logged(manifest.position) if self._total > FEW_UPDATES else None

    def _logged(self, position: LogPosition) -> Iterator[Entry]:
        end = self._ledger.log.head()
        with suppress(LogGapError):  # The updater finds the gap too, and rebuilds.
            while position.batch < end.batch:
                updates, position = self._ledger.log.read(position, FEW_UPDATES)
                if not updates:
                    return
                yield from (update.new for update in updates if update.new)

    def _encode_slice(self, backlog: Iterator[Entry], vectors: SiteVectors) -> None:
        deadline, known = time.monotonic() + SLICE_SECONDS, len(vectors.known)
        self._backlog = None  # A generator that has raised an error cannot go on.
        for entry in backlog:
            vectors.confirmed([entry.question()])
            self._done += 1
            self._progress(1)
            if time.monotonic() > deadline:
                self._backlog = backlog
                break
        else:
            return
        if new := vectors.latest(len(vectors.known) - known):
            rows = b"".join(key.to_bytes(8, "little") + vector for key, vector in new)
            key = f"{SLICES}/{vectors.encoder.digest}-{secrets.token_hex(8)}"
            self._publisher.spared.add(SLICES)
            transaction = self._publisher.transaction()
            transaction.put(blobs_table(self._ledger.site), {key: rows})
            if not self._ledger.store.commit(transaction):
                raise OvertakenError("the lease has passed on")
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            total = max(self._total, self._done)
            log.info("site %r: encoded %d of %d questions", self._ledger.site, self._done, total)

    def _fold_into_old_model(self, manifest: Manifest | None) -> bool:
        """Keep the model that serves meanwhile learning, if this trainer can make its like."""
        if manifest is None or not self._is_service:
            return False
        ledger = self._ledger
        with suppress(InputError, OvertakenError):
            if self._old_updater is None:
                method_of(manifest)
                old = {name: getattr(manifest, name) for name in ("method", "language", "encoder")}
                settings = self._settings.model_copy(update=old)
                self._old_updater = CountUpdater(
                    ledger, settings, self._publisher, self._progress, is_service=False
                )
            demand = Demand(ledger.log.head(), read_rules(ledger.store, ledger.site))
            if latest := self._old_updater.catch_up(manifest, demand):
                ledger.log.trim(latest.position)
                return latest.id != manifest.id
        return False

    def _drop_old_updater(self) -> None:
        if self._old_updater:
            self._old_updater.unload()
        self._old_updater = None


def _slice_type(vectors: SiteVectors) -> np.dtype[np.void]:
    return np.dtype([("key", "<u8"), ("vector", np.int8, vectors.encoder.width)])
