"""A worker's maintenance between batches, in slices so short that predictions hardly wait."""

import time
from collections import Counter
from functools import partial

from tagloop.admission import free_if_empty, is_empty
from tagloop.bus import Bus, Message
from tagloop.events import Confirmation, encode_event, encode_rejection, event_key
from tagloop.ledger import UNDATED, Entry, Ledger, list_sites
from tagloop.ledger.quality import Scoreboard
from tagloop.questions import NO_CONTENT
from tagloop.registry.stored_rules import read_rules
from tagloop.settings import Settings
from tagloop.store import Store, Transaction
from tagloop_worker import metrics

SWEEP_SECONDS = 60.0
SCRUB_SECONDS = 5.0
SLICE_SECONDS = 0.005
EXPIRY_BATCH = 500
SCORES_TO_COMPACT = 2000


class Maintenance:
    def __init__(self, settings: Settings, bus: Bus, store: Store) -> None:
        self._settings = settings
        self._bus = bus
        self._store = store
        self._unswept: list[str] = []
        self._next_sweep = self._next_scrub = 0.0
        self._scores: Counter[str] = Counter()
        self._were_empty: set[str] = set()  # at the last sweep

    def note_scores(self, site: str, count: int) -> None:
        self._scores[site] += count
        if self._scores[site] >= SCORES_TO_COMPACT:
            del self._scores[site]
            self._compact(site)

    def run(self, *, sweeps: bool) -> None:
        """Do what is due. Only the worker that `sweeps` expires old questions, site by site.

        A second one would do no harm, but would repeat some rejections.
        """
        now = time.monotonic()
        if now >= self._next_scrub:
            self._next_scrub = now + SCRUB_SECONDS
            self._store.scrub()
        if sweeps and not self._unswept and now >= self._next_sweep:
            self._next_sweep = now + min(SWEEP_SECONDS, self._settings.keep_unconfirmed / 2)
            self._unswept = list_sites(self._store)
        while self._unswept and time.monotonic() < now + SLICE_SECONDS:
            site = self._unswept.pop()
            if self._expire(site):
                self._unswept.append(site)
            elif not self._free(site):
                self._compact(site)

    def _free(self, site: str) -> bool:
        """Remove a site that two sweeps in a row find empty. One may just have been registered."""
        if site in self._were_empty:
            self._were_empty.remove(site)
            return free_if_empty(self._store, site)
        if is_empty(self._store, site):
            self._were_empty.add(site)
        return False

    def _compact(self, site: str) -> None:
        has_threshold = self._settings.site(site).auto_threshold is not None
        Scoreboard(self._store, site).compact(partial(read_rules, self._store, site), has_threshold)

    def _expire(self, site: str) -> bool:
        """Expire some of the site's questions, and say whether any went."""
        now = time.time()
        before = now - self._settings.keep_unconfirmed
        writes, waited = Ledger(self._store, site).expire(before, EXPIRY_BATCH)
        if waited:
            rejections = [self._rejection(site, id, entry) for id, entry in waited]
            self._bus.publish({self._settings.topics.rejected: rejections})
            metrics.REJECTIONS.labels("no question").inc(len(waited))
        if writes.entries == writes.before:
            return False
        transaction = Transaction()
        writes.write(transaction, now)
        return self._store.commit(transaction)  # After a race, the next sweep sees to the rest.

    def _rejection(self, site: str, id: str, entry: Entry) -> Message:
        at, timestamp, partition, offset, _ = entry.tags_stamp or (UNDATED, -1, 0, 0, 0)
        was_imported = timestamp < 0
        confirmation = Confirmation(site, id, NO_CONTENT, max(at, 0) / 1e6, entry.tags)
        days = self._settings.keep_unconfirmed / 86_400
        return None, encode_rejection(
            f"id: no question with this id came within {days:.3g} days of its confirmation",
            encode_event(confirmation),
            topic=self._settings.topics.confirmations,
            partition=None if was_imported else partition,
            offset=None if was_imported else offset,
            key=event_key(site, id),
        )
