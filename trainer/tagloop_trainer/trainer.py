"""A trainer, which takes the sites that have none and gives a turn to each that has work."""

import logging
from functools import partial
from typing import Self

from tagloop.ledger import Ledger, list_sites
from tagloop.ledger.log import last_batches
from tagloop.registry.keys import HOLDER, model_table
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_trainer.encoding import EncodingTrainer
from tagloop_trainer.lease import Leases
from tagloop_trainer.metrics import SITES_HELD, hide_model_age
from tagloop_trainer.progress import Progress
from tagloop_trainer.scheduler import Scheduler, Turn
from tagloop_trainer.site_trainer import WATCHED, SiteTrainer

log = logging.getLogger(__name__)


class Trainer:
    """Leaving its `with` block releases the leases.

    With `only`, it stands in on that one site for a command, and refits only on request.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        only: str | None = None,
        progress: Progress = lambda _: None,
        interval: float = 0.0,
    ) -> None:
        self._store = store
        self._settings = settings
        self._only = only
        self._progress = progress
        self._leases = Leases(store, settings.lease)
        self.scheduler = Scheduler(interval)
        self.held: dict[str, SiteTrainer | EncodingTrainer] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leases.release()

    def step(self, wait_for_refits: bool = False) -> bool:
        """Run the turns that are due and wait for them. Return whether there is a new version."""
        self.scheduler.start(self.due_turns(wait_for_refits))
        turns = dict(self.scheduler.finished(timeout=None))
        return sum(turn.result() for turn in turns.values()) > 0

    def due_turns(self, wait_for_refits: bool = False) -> dict[str, Turn]:
        """Drop the sites that were lost or deleted, take vacant ones, and look for news."""
        sites = [self._only] if self._only else list_sites(self._store)
        found = self._store.get_many({model_table(site): WATCHED for site in sites})
        slots = {table.site: dict(zip(WATCHED, row, strict=True)) for table, row in found.items()}
        for site, trainer in list(self.held.items()):
            if site not in slots or slots[site][HOLDER] != trainer.fence:
                log.info("site %r is deleted, or has another trainer", site)
                del self.held[site]
                hide_model_age(site)
        if others := {site: slots[site][HOLDER] for site in sites if site not in self.held}:
            for site, fence in self._leases.take_vacant(others).items():
                self._hold(site, fence)
        SITES_HELD.set(len(self.held))
        last = last_batches(self._store, list(self.held))
        return {
            site: partial(held.turn, wait_for_refits)
            for site, held in self.held.items()
            if held.has_work(slots[site], last[site], wait_for_refits)
        }

    def _hold(self, site: str, fence: bytes) -> None:
        is_service = self._only is None
        log.log(logging.INFO if is_service else logging.DEBUG, "training site %r", site)
        ledger, settings = Ledger(self._store, site), self._settings.site(site)
        kind = EncodingTrainer if settings.encoder else SiteTrainer
        self.held[site] = kind(ledger, settings, fence, self._progress, is_service)
