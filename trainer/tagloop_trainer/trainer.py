"""A trainer: takes the sites that have none, and gives a turn to each that has work."""

import logging
from typing import Self

from tagloop.ledger import list_sites
from tagloop.ledger.log import last_batches
from tagloop.registry.keys import HOLDER, model_table
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_trainer.folding.recount import Progress
from tagloop_trainer.lease import Leases
from tagloop_trainer.metrics import SITES_HELD, hide_model_age
from tagloop_trainer.publisher import OvertakenError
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
    ) -> None:
        self._store = store
        self._settings = settings
        self._only = only
        self._progress = progress
        self._leases = Leases(store, settings.lease)
        self.held: dict[str, SiteTrainer] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leases.release()

    def step(self, wait_for_refits: bool = False) -> bool:
        """Publish all that is pending on every site held. True if there is a new version."""
        due = self.sites_with_work()
        if wait_for_refits:
            due += [site for site in self.held.values() if site.is_refitting and site not in due]
        published = False
        for site in due:
            try:
                published |= site.turn(wait_for_refits)
            except OvertakenError as error:
                log.info("site %r: %s", site.site, error)
        return published

    def sites_with_work(self) -> list[SiteTrainer]:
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
        return [held for site, held in self.held.items() if held.has_work(slots[site], last[site])]

    def _hold(self, site: str, fence: bytes) -> None:
        is_service = self._only is None
        log.log(logging.INFO if is_service else logging.DEBUG, "training site %r", site)
        self.held[site] = SiteTrainer(
            self._store, site, self._settings.site(site), fence, self._progress, is_service
        )
