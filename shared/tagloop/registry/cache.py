"""The current model of each site, for whoever makes predictions."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tagloop.background import in_background
from tagloop.errors import InputError, UnavailableError
from tagloop.registry.keys import MANIFEST, RULES_REVISION, model_table
from tagloop.registry.live_model import SiteModel, load
from tagloop.registry.manifest import intact_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.store import Store

__all__ = ["ModelCache", "SiteModel"]

log = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 0.5
LOOKING_SHARE = 0.03  # of the caller's time, which matters with hundreds of sites
SMALL_LOAD_SECONDS = 0.01  # a small site's base then serves the very next batch


@dataclass
class _Site:
    lock: threading.Lock = field(default_factory=threading.Lock)  # folds change a model in place
    is_read: bool = False
    loaded: SiteModel | None = None
    loading: futures.Future[SiteModel | None] | None = None
    followed: bytes | None = None  # the stored head that was last acted on
    rules: Rules = field(default_factory=Rules)
    rules_revision: bytes | None = None


class ModelCache:
    """Models change only within `refresh`, which one thread calls.

    That thread may `get` a model. Others borrow it, and then wait for no site but their own.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: dict[str, _Site] = {}
        self._next_look = 0.0

    def get(self, site: str) -> SiteModel | None:
        """The site's model, if it has one. Only the first call reads the store, and waits."""
        with self.borrow(site) as loaded:
            return loaded

    @contextmanager
    def borrow(self, site: str) -> Iterator[SiteModel | None]:
        """As `get`; within the block, no other thread uses or changes the model."""
        state = self._sites.get(site) or self._sites.setdefault(site, _Site())
        with state.lock:
            if not state.is_read:
                self._read(site, state)
            yield state.loaded

    @contextmanager
    def borrow_at_once(self, site: str) -> Iterator[SiteModel | None]:
        """As `borrow`, but None unless the model is in memory and free."""
        state = self._sites.get(site)
        if state is None or not state.lock.acquire(blocking=False):
            yield None
            return
        try:
            yield state.loaded
        finally:
            state.lock.release()

    def _read(self, site: str, state: _Site) -> None:
        try:
            head, revision = self._store.get(model_table(site), [MANIFEST, RULES_REVISION])
            if head is not None:
                self._follow(site, state, head, revision, wait=True)
        except Exception:
            self._sites.pop(site, None)
            raise
        state.is_read = True

    def refresh(self, wait: bool = False) -> None:
        """Take up new versions and rules. While the store is down, keep what there is."""
        if self._sites and (wait or time.monotonic() >= self._next_look):
            pause = LONGEST_PAUSE
            with suppress(UnavailableError):
                pause = self._look(wait) / LOOKING_SHARE
            self._next_look = time.monotonic() + min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)

    def _look(self, wait: bool) -> float:
        """Returns the seconds that it took to ask for news."""
        started = time.thread_time()
        states = {site: state for site, state in self._sites.copy().items() if state.is_read}
        news = self._store.get_many(
            {model_table(site): (MANIFEST, RULES_REVISION) for site in states}
        )
        seconds = time.thread_time() - started
        for (site, _), (head, revision) in news.items():
            state = states[site]
            if head is None:  # also keeps made-up site names from piling up
                self._sites.pop(site, None)
                continue
            try:
                with state.lock:
                    self._follow(site, state, head, revision, wait)
            except InputError as error:
                log.warning("site %r keeps its model: %s", site, error)
                state.followed, state.rules_revision = head, revision
        return seconds

    def _follow(
        self, site: str, state: _Site, stored: bytes, revision: bytes | None, wait: bool
    ) -> None:
        if revision != state.rules_revision:
            state.rules, state.rules_revision = read_rules(self._store, site), revision
        if state.loaded:
            state.loaded.use_rules(state.rules)
        self._swap_in(site, state, wait)
        if stored != state.followed and state.loading is None:
            head = intact_manifest(stored)
            if head and not (state.loaded and state.loaded.follow(head.chain, head)):
                state.loading = in_background(lambda: load(self._store, site, head, state.rules))
                futures.wait([state.loading], SMALL_LOAD_SECONDS)
            state.followed = stored
            self._swap_in(site, state, wait)

    @staticmethod
    def _swap_in(site: str, state: _Site, wait: bool) -> None:
        if state.loading is None or not (wait or state.loading.done()):
            return
        loading, state.loading = state.loading, None
        try:
            loaded = loading.result()
        except UnavailableError:
            state.followed = None  # try again
            raise
        except Exception:
            log.exception("site %r: the model cannot be loaded; other sites go on", site)
            return
        if loaded:
            loaded.use_rules(state.rules)
            state.loaded = loaded
