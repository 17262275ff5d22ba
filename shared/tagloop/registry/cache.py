"""The model cache: the current model of each site, for whoever makes predictions."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tagloop.background import in_background
from tagloop.errors import EncoderError, TagloopError, UnavailableError
from tagloop.ledger.quality import quality_table
from tagloop.registry.keys import MANIFEST, RULES_REVISION, model_table
from tagloop.registry.live_model import SiteModel, load
from tagloop.registry.manifest import decode_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.registry.track_records import REVISION_KEYS
from tagloop.rules import Rules
from tagloop.settings import Settings
from tagloop.store import Store

log = logging.getLogger(__name__)

MIN_PAUSE, MAX_PAUSE = 0.05, 0.5  # seconds between two looks at the store
LOOKING_SHARE = 0.03  # of the caller's time, which matters with hundreds of sites
SMALL_LOAD_SECONDS = 0.01  # Waiting this long lets a small site's snapshot serve the next batch.
RETRY_SECONDS = 3.0


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)  # Deltas change a model in place.
    is_read: bool = False
    live: SiteModel | None = None
    loading: futures.Future[SiteModel] | None = None
    followed: bytes | None = None  # the stored manifest that was last acted on
    failure: str | None = None  # why that manifest could not be followed
    retry_at: float = 0.0
    rules: Rules = field(default_factory=Rules)
    rules_revision: bytes | None = None


class ModelCache:
    """Models change only within `refresh`, which one thread calls.

    That thread may `get` a model. Others borrow it, and then wait for no site but their own.
    Nothing that is stored for a site raises an error here, so it cannot harm the other sites.
    """

    def __init__(self, store: Store, settings: Settings | None = None) -> None:
        self._store = store
        self._settings = settings
        self._slots: dict[str, _Slot] = {}
        self._next_look = 0.0

    def get(self, site: str) -> SiteModel | None:
        """Return the site's model, if it has one. Only the first call waits for the store."""
        with self.borrow(site) as live:
            return live

    def is_loading(self, site: str) -> bool:
        """Whether the site has a model that is not in memory yet. This begins to load it.

        Until `refresh` has taken that model up, `get` returns None.
        """
        slot = self._slot(site)
        with slot.lock:
            if not slot.is_read:
                self._read(site, slot, wait=False)
            return slot.live is None and slot.loading is not None

    def failure(self, site: str) -> str | None:
        """After `get` has returned None, say why, unless the site simply has no model yet."""
        slot = self._slots.get(site)
        return slot.failure if slot and slot.live is None else None

    @contextmanager
    def borrow(self, site: str) -> Iterator[SiteModel | None]:
        """Like `get`, but within the block no other thread uses or changes the model."""
        slot = self._slot(site)
        with slot.lock:
            if not slot.is_read:
                self._read(site, slot, wait=True)
            yield slot.live

    @contextmanager
    def borrow_at_once(self, site: str) -> Iterator[SiteModel | None]:
        """Like `borrow`, but yield None unless the model is in memory and free."""
        slot = self._slots.get(site)
        if slot is None or not slot.lock.acquire(blocking=False):
            yield None
            return
        try:
            yield slot.live
        finally:
            slot.lock.release()

    def refresh(self, wait: bool = False) -> None:
        """Take up new versions and rules. While the store is down, the models stay as they are."""
        if self._slots and (wait or time.monotonic() >= self._next_look):
            pause = MAX_PAUSE
            with suppress(UnavailableError):
                pause = self._look(wait) / LOOKING_SHARE
            self._next_look = time.monotonic() + min(max(pause, MIN_PAUSE), MAX_PAUSE)

    def _slot(self, site: str) -> _Slot:
        return self._slots.get(site) or self._slots.setdefault(site, _Slot())

    def _read(self, site: str, slot: _Slot, wait: bool) -> None:
        try:
            stored, revision = self._store.get(model_table(site), [MANIFEST, RULES_REVISION])
            if stored is not None:
                self._update(site, slot, stored, revision, wait)
        except UnavailableError:
            self._slots.pop(site, None)
            raise
        slot.is_read = True

    def _look(self, wait: bool) -> float:
        """Update every site, and return the seconds that it took to ask the store for news."""
        started = time.thread_time()
        slots = {site: slot for site, slot in self._slots.copy().items() if slot.is_read}
        news = self._store.get_many({model_table(s): (MANIFEST, RULES_REVISION) for s in slots})
        in_use = {
            s: slot.live for s, slot in slots.items() if slot.live and slot.live.records.is_in_use
        }
        outcomes = (
            self._store.get_many({quality_table(s): REVISION_KEYS for s in in_use})
            if in_use
            else {}
        )
        seconds = time.thread_time() - started
        for (site, _), records_revision in outcomes.items():
            with slots[site].lock:
                in_use[site].records.refresh(records_revision, wait)
        for (site, _), (stored, revision) in news.items():
            if stored is None:  # This also keeps made-up site names from piling up.
                self._slots.pop(site, None)
                continue
            with slots[site].lock:
                self._update(site, slots[site], stored, revision, wait)
        return seconds

    def _update(
        self, site: str, slot: _Slot, stored: bytes, revision: bytes | None, wait: bool
    ) -> None:
        try:
            if revision != slot.rules_revision:
                slot.rules, slot.rules_revision = read_rules(self._store, site), revision
            _swap_in(slot, wait)
            if stored != slot.followed and not slot.loading and time.monotonic() >= slot.retry_at:
                slot.followed = stored
                manifest = decode_manifest(stored)
                if not (slot.live and slot.live.follow(manifest.chain, manifest)):
                    own = self._settings.site(site).encoder if self._settings else None
                    slot.loading = in_background(lambda: load(self._store, site, manifest, own))
                    futures.wait([slot.loading], SMALL_LOAD_SECONDS)
                    _swap_in(slot, wait)
        except UnavailableError:
            slot.followed = None  # The next look tries again.
            raise
        except Exception as error:
            failure = f"the model of site {site!r} cannot be read: {str(error) or repr(error)}"
            if failure != slot.failure:
                log.warning("%s", failure, exc_info=not isinstance(error, TagloopError))
            slot.failure = failure
            if isinstance(error, MemoryError | OSError | EncoderError):  # These may pass.
                slot.followed, slot.retry_at = None, time.monotonic() + RETRY_SECONDS


def _swap_in(slot: _Slot, wait: bool) -> None:
    if slot.loading and (wait or slot.loading.done()):
        loading, slot.loading = slot.loading, None
        slot.live, slot.failure = loading.result(), None
    if slot.live:
        slot.live.use_rules(slot.rules)
