"""The worker's loop: poll, decode, predict, publish, commit."""

import logging
import time
from collections.abc import Sequence

from tagloop.bus import Batch, Bus, Feed, Partition
from tagloop.ledger import SITES, Ledger
from tagloop.ledger.draft import Draft
from tagloop.ledger.offsets import Offsets
from tagloop.ledger.quality import Scoreboard
from tagloop.registry.cache import ModelCache
from tagloop.settings import Settings
from tagloop.store import Store, Transaction
from tagloop.suggestions import Prediction
from tagloop_worker import metrics
from tagloop_worker.answering import Outbox, predict
from tagloop_worker.intake import Decoder, Intake
from tagloop_worker.site_batch import SiteBatch
from tagloop_worker.upkeep import Upkeep

log = logging.getLogger(__name__)

BATCH_RECORDS = 1000

Predictions = dict[str, list[Prediction]]  # by site


class Worker:
    """Holds nothing that it cannot reload. Unless `grouped`, it reads every partition."""

    def __init__(self, settings: Settings, bus: Bus, store: Store, *, grouped: bool = True) -> None:
        self.models = ModelCache(store)
        self._settings = settings
        self._bus = bus
        self._store = store
        self._offsets = Offsets(store)
        self._feed = Feed(bus, settings.topics.inputs, self._offsets.stored, grouped=grouped)
        self._decoder = Decoder(settings, store)
        self._upkeep = Upkeep(settings, bus, store)
        self._batch_records = BATCH_RECORDS
        self._first_partition = Partition(settings.topics.confirmations, 0)
        metrics.LAG.set_function(lambda: self._feed.lag)
        metrics.PARTITIONS.set_function(lambda: len(self._feed.assigned))

    def step(self, timeout: float = 0.25) -> int:
        """Serve one batch, if any comes in time, and return how many records it had.

        After an error the next step starts again from the stored offsets.
        """
        batches = self._feed.poll(timeout, self._batch_records)
        try:
            self.models.refresh()
            if batches and not self._serve(batches):
                self._feed.rewind()
        except BaseException:
            self._feed.rewind()
            # Small confirmations of huge questions can make a commit too large for the store.
            self._batch_records = max(1, self._batch_records // 4)
            raise
        self._batch_records = min(BATCH_RECORDS, self._batch_records * 2)
        self._upkeep.run(sweeps=self._first_partition in self._feed.assigned)
        return sum(len(batch.records) for batch in batches)

    def close(self) -> None:
        """Leave the group."""
        self._feed.close()

    def _serve(self, batches: Sequence[Batch]) -> bool:
        started = time.perf_counter()
        # 1. Decode, and merge each change with what the store has of its question.
        intake = self._decoder.decode(batches)
        sites = self._merge(intake)
        # 2. Predict, and wait until the bus has every answer: a crash from here on repeats them.
        predictions, outbox = self._predict(sites)
        outbox.add(self._settings.topics.rejected, intake.rejections)
        if outbox.messages:
            self._bus.publish(outbox.messages)
        # 3. Commit entries, count updates and offsets as one, or not at all.
        while not self._commit(batches, intake, sites, predictions):
            metrics.CONFLICTS.inc()
            if not self._offsets.still_before(batches):
                log.info("the stored offsets have moved; reading on from them")
                return False
            if not self._decoder.readmit(intake):
                return False
            sites = self._merge(intake)  # another writer changed one of the questions
        _count(batches, intake, predictions, time.perf_counter() - started)
        return True

    def _merge(self, intake: Intake) -> dict[str, SiteBatch]:
        ledgers = [Ledger(self._store, site) for site in intake.changes]
        ids = {
            ledger.tables.questions: list({change.id for change in intake.changes[ledger.site]})
            for ledger in ledgers
        }
        stored = self._store.get_many(ids) if ids else {}
        sites = {}
        for ledger in ledgers:
            table = ledger.tables.questions
            draft = Draft(ledger.tables, ledger.log, ids[table], stored[table])
            sites[ledger.site] = SiteBatch(draft, intake.changes[ledger.site])
        return sites

    def _predict(self, sites: dict[str, SiteBatch]) -> tuple[Predictions, Outbox]:
        predictions: Predictions = {}
        outbox = Outbox(self._settings)
        for site, batch in sites.items():
            loaded = self.models.get(site)
            model, version = (loaded.model, loaded.version) if loaded else (None, None)
            predictions[site] = predict(model, batch.questions, self._settings.site(site).max_tags)
            outbox.add_predictions(site, batch.ids, predictions[site], version)
        return predictions, outbox

    def _commit(
        self,
        batches: Sequence[Batch],
        intake: Intake,
        sites: dict[str, SiteBatch],
        predictions: Predictions,
    ) -> bool:
        now = time.time()
        transaction = Transaction()
        self._offsets.advance(transaction, batches, now)
        transaction.expect(SITES, intake.site_tokens)
        scored = {}
        for site, batch in sites.items():
            loaded = self.models.get(site)
            batch.remember(predictions[site], self._settings.site(site).review_threshold)
            scored[site] = batch.score(loaded.rules.canonical if loaded else tuple)
            Scoreboard(self._store, site).record(transaction, scored[site])
            batch.draft.write(transaction, now)
        if not self._store.commit(transaction):
            return False
        for site, scores in scored.items():
            self._upkeep.note_scores(site, len(scores))
        return True


def _count(
    batches: Sequence[Batch], intake: Intake, predictions: Predictions, seconds: float
) -> None:
    questions = sum(map(len, predictions.values()))
    metrics.QUESTIONS.inc(questions)
    metrics.CONFIRMATIONS.inc(sum(map(len, intake.changes.values())) - questions)
    metrics.TOMBSTONES.inc(intake.tombstones)
    metrics.BATCH_SECONDS.observe(seconds)
    for reason in intake.reasons:
        metrics.REJECTIONS.labels(reason).inc()
    for batch in batches:
        if batch.gap:
            metrics.GAPS.labels(batch.gap.reason).inc()
    if timestamps := [batch.records[0].timestamp for batch in batches if batch.records]:
        metrics.LATENCY_SECONDS.observe(max(0.0, time.time() - min(timestamps) / 1000))
