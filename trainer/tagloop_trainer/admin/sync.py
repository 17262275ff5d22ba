"""For commands: have a site's model brought up to date, whether or not a trainer runs."""

import secrets
import time
from collections.abc import Iterable

from tagloop.ledger import START, UpdateLog, site_token
from tagloop.registry.keys import MANIFEST, model_table, tell_trainer
from tagloop.registry.manifest import Manifest, intact_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_trainer.folding.recount import Progress
from tagloop_trainer.site_trainer import REQUESTS
from tagloop_trainer.trainer import Trainer

POLL_SECONDS = 0.05


def ask(store: Store, site: str, requests: Iterable[str]) -> None:
    tell_trainer(store, site, dict.fromkeys(requests, secrets.token_hex(8)))


def sync(
    store: Store, settings: Settings, site: str, progress: Progress = lambda _: None
) -> Manifest | None:
    """Return once the model has the log so far and the synonyms, and no request is open.

    This waits for the site's trainer, and stands in if there is none or it goes away.
    """
    end = UpdateLog(store, site).head()
    with Trainer(store, settings, only=site, progress=progress) as stand_in:
        while True:
            site_token(store, site)
            rules = read_rules(store, site)
            stored, *requests = store.get(model_table(site), [MANIFEST, *REQUESTS])
            head = intact_manifest(stored)
            if head is None:
                is_current = end == START and not rules.declared
            else:
                has_log = head.position.batch >= end.batch
                is_current = has_log and head.synonyms == rules.synonyms_digest
            if is_current and not any(requests):
                return head
            if not stand_in.step(wait_for_refits=True):
                time.sleep(POLL_SECONDS)
                progress(0)
                end = min(end, UpdateLog(store, site).head())  # a store can step back
