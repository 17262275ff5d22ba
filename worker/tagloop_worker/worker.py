"""The worker's loop: poll, decode, predict, publish, commit."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

from tagloop.bus import Batch, Bus, Feed, Partition, Position
from tagloop.ledger import SITES, Ledger
from tagloop.ledger.entry import OFFSET, PARTITION, TOPIC
from tagloop.ledger.quality import Scoreboard
from tagloop.ledger.write_batch import WriteBatch
from tagloop.offsets import Offsets
from tagloop.pairing import Pairing
from tagloop.predictor import Predictor
from tagloop.registry.cache import ModelCache
from tagloop.settings import Settings
from tagloop.store import Store, Table, Transaction
from tagloop.waitlists import Span, Ticket, Waitlist, Waitlists
from tagloop_worker import metrics
from tagloop_worker.answers import Answers
from tagloop_worker.decode import QUESTION, DecodedBatch, Decoder
from tagloop_worker.front import Front
from tagloop_worker.maintenance import Maintenance
from tagloop_worker.outbox import Outbox
from tagloop_worker.pacing import BatchSize, BatchTooLargeError
from tagloop_worker.site_batch import SiteBatch
from tagloop_worker.turns import Turns
from tagloop_worker.withholding import Withholding

log = logging.getLogger(__name__)

FEW_IDS = 8  # Asking for the size of so few entries would only add to the latency.

type Answered = dict[str, Answers]  # by site, for those that are answered with their batch


class Worker:
    """Serves batches of records. A `grouped` worker shares the partitions.

    Any other serves a command: it reads them all, and waits while a model is loaded.
    """

    def __init__(self, settings: Settings, bus: Bus, store: Store, *, grouped: bool = True) -> None:
        self.models = ModelCache(store, settings)
        self._settings = settings
        self._bus = bus
        self._store = store
        self._offsets = Offsets(store)
        self._pairing = Pairing(settings, store, bus)
        claim = self._pairing.claim if grouped else None
        self._feed = Feed(bus, settings.topics.inputs, self._read_positions, claim)
        self._waitlists = Waitlists(store)
        self._turns = Turns(
            self._waitlists,
            bus,
            self._feed,
            settings.topics.questions,
            self.models,
            waits_for_models=not grouped,
        )
        self._decoder = Decoder(settings, store)
        self._maintenance = Maintenance(settings, bus, store)
        self._size = BatchSize()
        self._first_partition = Partition(settings.topics.confirmations, 0)
        metrics.LAG.set_function(lambda: self._feed.lag + self._turns.waiting)
        metrics.PARTITIONS.set_function(lambda: len(self._feed.assigned))
        metrics.OFFLINE.set_function(lambda: len(self._feed.offline))
        metrics.STORE_LOST.set_function(lambda: self._pairing.store_is_lost)

    def step(self, timeout: float = 0.25) -> int:
        """Serve one batch, if any comes in time, and give one waitlist its turn, if any is due.

        Returns how many records and tickets that were. After an error the next step starts again
        from what is stored.
        """
        batches = self._feed.poll(self._turns.longest_poll(timeout), self._size.limit)
        served = _records_in(batches)
        try:
            self.models.refresh()
            self._turns.begin(served)
            if batches and not self._serve(batches):
                self._feed.rewind()
            elif turn := self._turns.next():
                served += self._serve_waitlist(*turn)
        except BaseException as error:
            self._feed.rewind()
            self._size.shrink()  # A smaller commit may also suit a store that refused this one.
            if not isinstance(error, BatchTooLargeError):
                raise
        self._maintenance.run(sweeps=self._first_partition in self._feed.assigned)
        return served

    def empty_waitlists(self) -> None:
        """Go on serving until no question waits on a waitlist."""
        self.step(timeout=0)
        while self._turns.spans:
            self.step()

    def close(self) -> None:
        """Leave the group."""
        self._feed.close()

    def _read_positions(self, assigned: Sequence[Partition]) -> dict[Partition, Position]:
        positions = self._offsets.stored(assigned)
        self._turns.reload(assigned)  # second, so that no waitlist is older than the offsets
        return positions

    def _serve(self, batches: Sequence[Batch]) -> bool:
        started = time.perf_counter()
        # 1. Decode, and merge each change with what the store has of its question.
        decoded = self._decoder.decode(batches)
        sites = self._merge(batches, decoded)
        # 2. Predict, and wait until the bus has every answer: a crash from here on repeats them.
        topic = self._settings.topics.questions
        withholding = Withholding(batches, topic, self._pairing.store_is_still_lost())
        answers, outbox = self._predict(decoded, sites, withholding)
        tickets = _tickets(decoded, sites.keys() - answers.keys(), withholding)
        lacks_a_model = any(len(each) and not each.has_model for each in answers.values())
        if lacks_a_model and not self._offsets.still_before(batches):
            return False  # the model may have gone with the whole store, a moment ago
        outbox.add(self._settings.topics.rejected, decoded.rejections)
        if outbox.messages:
            self._bus.publish(outbox.messages)
        # 3. Commit entries, count updates, tickets and offsets as one, or not at all.
        while not self._commit(batches, decoded, sites, answers, tickets):
            metrics.CONFLICTS.inc()
            if not self._offsets.still_before(batches):
                log.info("the stored offsets have moved; reading on from them")
                return False
            if not self._decoder.readmit(decoded):
                return False
            self._turns.reload(self._feed.assigned)
            sites = self._merge(batches, decoded)  # another writer changed one of the questions
        self._size.grow()
        _count(batches, decoded, sites, answers, time.perf_counter() - started)
        return True

    def _serve_waitlist(self, waitlist: Waitlist, limit: int) -> int:
        """Answer the oldest questions of a waitlist in the same three steps, and count them."""
        span = self._turns.spans[waitlist]
        front = Front(
            Ledger(self._store, waitlist.site), self._waitlists.front(waitlist, span, limit)
        )
        predictor = self._predictor(waitlist.site)
        answers = self._answer(predictor, front.batch, front.repeats)
        if answers is None:
            return 0
        outbox = answers.outbox
        outbox.add_answers(waitlist.site, list(map(predictor.no_answer, front.gone)))
        if outbox.messages:
            self._bus.publish(outbox.messages)
        while True:
            transaction = Transaction()
            shorter = self._waitlists.leave(transaction, waitlist, span, front.tickets)
            front.batch.remember(answers.to_score, answers.review_scores)
            front.batch.writes.write(transaction, time.time())
            if self._store.commit(transaction):
                break
            metrics.CONFLICTS.inc()
            if self._waitlists.spans().get(waitlist) != span:
                self._feed.rewind()  # Another worker has the partition.
                return 0
            front.read_again()
        self._turns.note({waitlist: shorter})
        metrics.QUESTIONS.inc(len(front.tickets))
        return len(front.tickets)

    def _merge(self, batches: Sequence[Batch], decoded: DecodedBatch) -> dict[str, SiteBatch]:
        ledgers = [Ledger(self._store, site) for site in decoded.changes]
        # In the records' order, which is also that of their objects in memory.
        ids = {
            each.tables.questions: list({change.id: None for change in decoded.changes[each.site]})
            for each in ledgers
        }
        self._size.start(_records_in(batches), decoded.size)
        present = ids
        if sum(map(len, ids.values())) > FEW_IDS:
            sizes = self._store.sizes(ids)
            self._size.use(sum(map(sum, sizes.values())))
            present = {table: list(compress(ids[table], sizes[table])) for table in ids}
        reads: dict[Table, Sequence[str]] = {}
        for ledger in ledgers:
            reads |= ledger.tables.reads(present[ledger.tables.questions])
        stored = self._store.get_many(reads) if reads else {}
        sites = {}
        for ledger in ledgers:
            table = ledger.tables.questions
            writes = WriteBatch(ledger.tables, ledger.log, present[table], stored, ids[table])
            sites[ledger.site] = SiteBatch(writes)
            sites[ledger.site].merge(decoded.changes[ledger.site], self._size)
        return sites

    def _predict(
        self, decoded: DecodedBatch, sites: dict[str, SiteBatch], withholding: Withholding
    ) -> tuple[Answered, Outbox]:
        answers: Answered = {}
        outbox = Outbox(self._settings)
        for site, batch in sites.items():
            if not self._turns.answers_at_once(site, len(batch.ids)):
                continue
            predictor = self._predictor(site)
            withheld = withholding.places(
                decoded.changes[site], batch.writes, has_model=predictor.live is not None
            )
            if (found := self._answer(predictor, batch, withheld)) is not None:
                answers[site] = found
                outbox.add_all(found.outbox)
        return answers, outbox

    def _predictor(self, site: str) -> Predictor:
        live = self.models.get(site)
        return Predictor(site, self._settings.site(site), live, self.models.failure(site))

    def _answer(
        self, predictor: Predictor, batch: SiteBatch, withheld: Collection[int]
    ) -> Answers | None:
        """None says that the questions must wait, because their model's trouble may pass."""
        answers = Answers(self._settings, predictor, batch, withheld)
        if answers.failures:
            patience = self._turns.patience
            if predictor.error_may_pass and patience.waits_out(
                predictor.site, str(predictor.error)
            ):
                return None
            metrics.FAILURES.inc(answers.failures)
        return answers

    def _commit(
        self,
        batches: Sequence[Batch],
        decoded: DecodedBatch,
        sites: dict[str, SiteBatch],
        answers: Answered,
        tickets: dict[Waitlist, list[Ticket]],
    ) -> bool:
        now = time.time()
        transaction = Transaction()
        self._offsets.advance(transaction, batches, now)
        transaction.expect(SITES, decoded.site_tokens)
        longer: dict[Waitlist, Span] = {
            waitlist: self._waitlists.join(
                transaction, waitlist, self._turns.spans.get(waitlist), joining
            )
            for waitlist, joining in tickets.items()
        }
        scored = {}
        for site, batch in sites.items():
            if site in answers:
                batch.remember(answers[site].to_score, answers[site].review_scores)
            scored[site] = batch.score()
            Scoreboard(self._store, site).record(transaction, scored[site])
            batch.writes.write(transaction, now)
        if not self._store.commit(transaction):
            return False
        if longer:
            self._turns.note(longer)
        for site, scores in scored.items():
            self._maintenance.note_scores(site, len(scores))
        return True


def _records_in(batches: Sequence[Batch]) -> int:
    return sum(len(batch.records) for batch in batches)


def _tickets(
    decoded: DecodedBatch, waiting_sites: Iterable[str], withholding: Withholding
) -> dict[Waitlist, list[Ticket]]:
    tickets: dict[Waitlist, list[Ticket]] = {}
    for site in sorted(waiting_sites):
        questions = (each for each in decoded.changes[site] if each.stamp[TOPIC] == QUESTION)
        for question in sorted(questions, key=lambda each: each.stamp[OFFSET]):
            ticket = Ticket(question.id, question.stamp[OFFSET], withholding.is_repeat(question))
            tickets.setdefault(Waitlist(question.stamp[PARTITION], site), []).append(ticket)
    return tickets


def _count(
    batches: Sequence[Batch],
    decoded: DecodedBatch,
    sites: dict[str, SiteBatch],
    answers: Answered,
    seconds: float,
) -> None:
    questions = sum(len(batch.ids) for batch in sites.values())
    metrics.QUESTIONS.inc(sum(map(len, answers.values())))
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
