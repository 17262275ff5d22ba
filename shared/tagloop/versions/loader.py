"""The current model of each site, for whoever makes predictions."""

import logging
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field

from tagloop.background import in_background
from tagloop.errors import InputError, UnavailableError
from tagloop.rules import Rules, read_rules
from tagloop.store import Store
from tagloop.versions.catalog import HEAD, RULES_REVISION, intact_head, model_table
from tagloop.versions.loaded import Loaded, load

__all__ = ["Loaded", "ModelLoader"]

log = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 0.5
LOOKING_SHARE = 0.03  # of the caller's time, which matters with hundreds of sites
SMALL_LOAD_SECONDS = 0.01  # a small site's base then serves the very next batch


@dataclass
class _Site:
    loaded: Loaded | None = None
    loading: futures.Future[Loaded | None] | None = None
    followed: bytes | None = None  # the stored head that was last acted on
    rules: Rules = field(default_factory=Rules)
    rules_revision: bytes | None = None


class ModelLoader:
    """For one thread at a time. Models change only within `refresh`, so never during a batch."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: dict[str, _Site] = {}
        self._next_look = 0.0

    def get(self, site: str) -> Loaded | None:
        """The site's model, if it has one. Only the first call reads the store, and waits."""
        if site not in self._sites:
            state = _Site()
            head, revision = self._store.get(model_table(site), [HEAD, RULES_REVISION])
            if head is not None:
                self._follow(site, state, head, revision, wait=True)
            self._sites[site] = state
        return self._sites[site].loaded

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
        wanted = {model_table(site): (HEAD, RULES_REVISION) for site in self._sites}
        news = self._store.get_many(wanted)
        seconds = time.thread_time() - started
        for (site, _), (head, revision) in news.items():
            state = self._sites[site]
            if head is None:  # also keeps made-up site names from piling up
                del self._sites[site]
                continue
            try:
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
            head = intact_head(stored)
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
