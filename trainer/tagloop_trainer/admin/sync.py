"""Bringing a site's model up to date for a command, whether or not a trainer runs."""

import time

from tagloop.errors import InputError
from tagloop.ledger import UpdateLog, site_token
from tagloop.registry.keys import (
    MANIFEST,
    REQUESTS,
    WANT_SNAPSHOT,
    ask,
    model_table,
)
from tagloop.registry.live_model import is_from_another_release
from tagloop.registry.manifest import Manifest, intact_manifest, read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_trainer.folding.plan import Demand
from tagloop_trainer.progress import Progress
from tagloop_trainer.trainer import Trainer

POLL_SECONDS = 0.05


def sync(
    store: Store, settings: Settings, site: str, progress: Progress = lambda _: None
) -> Manifest | None:
    """Return once the model has the log so far and the synonyms, and no request is open.

    This waits for the site's trainer, and stands in for it if there is none or it goes away.
    """
    if needs_upgrade(store, site):
        ask(store, site, [WANT_SNAPSHOT])  # The turn that answers this finds the old signature.
    end = UpdateLog(store, site).head()
    with Trainer(store, settings, only=site, progress=progress) as stand_in:
        while True:
            site_token(store, site)
            rules = read_rules(store, site)
            stored, *requests = store.get(model_table(site), [MANIFEST, *REQUESTS])
            if manifest := intact_manifest(stored):
                has_log = manifest.position.batch >= end.batch
                is_current = has_log and manifest.synonyms == rules.counting_digest
            else:
                is_current = not Demand(end, rules).needs_model
            if is_current and not any(requests):
                return manifest
            if not stand_in.step(wait_for_refits=True):
                time.sleep(POLL_SECONDS)
                progress(0)
                end = min(end, UpdateLog(store, site).head())  # A store can step back.


def needs_upgrade(store: Store, site: str) -> bool:
    try:
        manifest = read_manifest(store, site)
        return manifest is not None and is_from_another_release(manifest)
    except InputError:  # Whoever loads a model of a newer format reports it.
        return False


def as_trained(store: Store, settings: Settings, site: str) -> Settings:
    """Return settings in which a method, language or encoder that is not set is the model's own."""
    if (manifest := read_manifest(store, site)) is None:
        return settings
    own = {"method": manifest.method, "language": manifest.language, "encoder": manifest.encoder}
    if settings.method != manifest.method and "method" in settings.model_fields_set:
        del own["encoder"]  # Only the default method can use one.
    return settings.model_copy(update={k: own[k] for k in own.keys() - settings.model_fields_set})
