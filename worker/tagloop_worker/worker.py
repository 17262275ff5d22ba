"""The worker's loop: poll, decode, predict, publish, commit."""

import logging
import time
from collections.abc import Sequence

from tagloop.bus import Batch, Bus, Feed, Partition
from tagloop.ledger import SITES, Ledger
from tagloop.ledger.quality import Scoreboard
from tagloop.ledger.write_batch import WriteBatch
from tagloop.offsets import Offsets
from tagloop.pairing import Pairing
from tagloop.predictor import Answer, Predictor
from tagloop.registry.cache import ModelCache
from tagloop.settings import Settings
from tagloop.store import Store, Table, Transaction
from tagloop_worker import metrics
from tagloop_worker.decode import DecodedBatch, Decoder
from tagloop_worker.maintenance import Maintenance
from tagloop_worker.outbox import Outbox
from tagloop_worker.pacing import BatchSize, BatchTooLargeError, Patience
from tagloop_worker.site_batch import SiteBatch
from tagloop_worker.withholding import Withholding

log = logging.getLogger(__name__)

FEW_IDS = 8  # Asking for the size of so few entries would only add to the latency.

Answers = dict[str, list[Answer]]  # by site


class Worker:
    """Serves batches of records. A `grouped` worker shares the partitions; another reads all."""

    def __init__(self, settings: Settings, bus: Bus, store: Store, *, grouped: bool = True) -> None:
        self.models = ModelCache(store, settings)
        self._settings = settings
        self._bus = bus
        self._store = store
        self._offsets = Offsets(store)
        self._pairing = Pairing(settings, store, bus)
        claim = self._pairing.claim if grouped else None
        self._feed = Feed(bus, settings.topics.inputs, self._offsets.stored, claim)
        self._decoder = Decoder(settings, store)
        self._maintenance = Maintenance(settings, bus, store)
        self._size = BatchSize()
        self._patience = Patience()
        self._first_partition = Partition(settings.topics.confirmations, 0)
        metrics.LAG.set_function(lambda: self._feed.lag)
        metrics.PARTITIONS.set_function(lambda: len(self._feed.assigned))
        metrics.OFFLINE.set_function(lambda: len(self._feed.offline))
        metrics.STORE_LOST.set_function(lambda: self._pairing.store_is_lost)

    def step(self, timeout: float = 0.25) -> int:
        """Serve one batch, if any comes in time, and return how many records it had.

        After an error the next step starts again from the stored offsets.
        """
        batches = self._feed.poll(timeout, self._size.limit)
        try:
            self.models.refresh()
            if batches and not self._serve(batches):
                self._feed.rewind()
        except BaseException as error:
            self._feed.rewind()
            self._size.shrink()  # A smaller commit may also suit a store that refused this one.
            if not isinstance(error, BatchTooLargeError):
                raise
        self._maintenance.run(sweeps=self._first_partition in self._feed.assigned)
        return _records_in(batches)

    def close(self) -> None:
        """Leave the group."""
        self._feed.close()

    def _serve(self, batches: Sequence[Batch]) -> bool:
        started = time.perf_counter()
        # 1. Decode, and merge each change with what the store has of its question.
        decoded = self._decoder.decode(batches)
        sites = self._merge(batches, decoded)
        # 2. Predict, and wait until the bus has every answer: a crash from here on repeats them.
        answers, outbox = self._predict(batches, decoded, sites)
        lacks_a_model = any(each and each[0].event["model"] is None for each in answers.values())
        if lacks_a_model and not self._offsets.still_before(batches):
            return False  # the model may have gone with the whole store, a moment ago
        outbox.add(self._settings.topics.rejected, decoded.rejections)
        if outbox.messages:
            self._bus.publish(outbox.messages)
        # 3. Commit entries, count updates and offsets as one, or not at all.
        while not self._commit(batches, decoded, sites, answers):
            metrics.CONFLICTS.inc()
            if not self._offsets.still_before(batches):
                log.info("the stored offsets have moved; reading on from them")
                return False
            if not self._decoder.readmit(decoded):
                return False
            sites = self._merge(batches, decoded)  # another writer changed one of the questions
        self._size.grow()
        _count(batches, decoded, answers, time.perf_counter() - started)
        return True

    def _merge(self, batches: Sequence[Batch], decoded: DecodedBatch) -> dict[str, SiteBatch]:
        ledgers = [Ledger(self._store, site) for site in decoded.changes]
        ids = {
            ledger.tables.questions: list({change.id for change in decoded.changes[ledger.site]})
            for ledger in ledgers
        }
        self._size.start(_records_in(batches), decoded.size)
        if sum(map(len, ids.values())) > FEW_IDS:
            self._size.use(sum(map(sum, self._store.sizes(ids).values())))
        reads: dict[Table, Sequence[str]] = {}
        for ledger in ledgers:
            reads |= ledger.tables.reads(ids[ledger.tables.questions])
        stored = self._store.get_many(reads) if reads else {}
        sites = {}
        for ledger in ledgers:
            table = ledger.tables.questions
            writes = WriteBatch(ledger.tables, ledger.log, ids[table], stored)
            sites[ledger.site] = SiteBatch(writes, decoded.changes[ledger.site], self._size)
        return sites

    def _predict(
        self, batches: Sequence[Batch], decoded: DecodedBatch, sites: dict[str, SiteBatch]
    ) -> tuple[Answers, Outbox]:
        answers: Answers = {}
        outbox = Outbox(self._settings)
        topic = self._settings.topics.questions
        withholding = Withholding(batches, topic, self._pairing.store_is_lost)
        for site, batch in sites.items():
            live = self.models.get(site)
            if live and live.ruled.has_encoder:
                self._size.encode(len(batch.ids))
            predictor = Predictor(site, self._settings.site(site), live, self.models.failure(site))
            answers[site] = predictor.answer(batch.ids, batch.questions)
            if predictor.error and batch.ids:
                if predictor.error_may_pass:
                    self._patience.wait_for(predictor.error)
                metrics.FAILURES.inc(sum("error" in answer.event for answer in answers[site]))
            published = withholding.publishable(answers[site], decoded.changes[site], batch.writes)
            outbox.add_answers(site, published)
        return answers, outbox

    def _commit(
        self,
        batches: Sequence[Batch],
        decoded: DecodedBatch,
        sites: dict[str, SiteBatch],
        answers: Answers,
    ) -> bool:
        now = time.time()
        transaction = Transaction()
        self._offsets.advance(transaction, batches, now)
        transaction.expect(SITES, decoded.site_tokens)
        scored = {}
        for site, batch in sites.items():
            batch.remember(answers[site])
            scored[site] = batch.score()
            Scoreboard(self._store, site).record(transaction, scored[site])
            batch.writes.write(transaction, now)
        if not self._store.commit(transaction):
            return False
        for site, scores in scored.items():
            self._maintenance.note_scores(site, len(scores))
        return True


def _records_in(batches: Sequence[Batch]) -> int:
    return sum(len(batch.records) for batch in batches)


def _count(
    batches: Sequence[Batch], decoded: DecodedBatch, answers: Answers, seconds: float
) -> None:
    questions = sum(map(len, answers.values()))
    metrics.QUESTIONS.inc(questions)
    metrics.CONFIRMATIONS.inc(sum(map(len, decoded.changes.values())) - questions)
    metrics.TOMBSTONES.inc(decoded.tombstones)
    metrics.BATCH_SECONDS.observe(seconds)
    for site, token in decoded.site_tokens.items():
        if token is None:
            log.warning("a deletion names the unknown site %r; it holds if that site appears", site)
            metrics.STRAY_DELETIONS.inc(len(decoded.changes[site]))
    for reason in decoded.reasons:
        metrics.REJECTIONS.labels(reason).inc()
    for batch in batches:
        metrics.REREAD.inc(batch.repeats)
        if batch.gap:
            metrics.GAPS.labels(batch.gap.reason).inc()
    if timestamps := [batch.records[0].timestamp for batch in batches if batch.records]:
        metrics.LATENCY_SECONDS.observe(max(0.0, time.time() - min(timestamps) / 1000))
