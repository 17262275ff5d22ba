"""One site's model in memory, and bringing it up to the stored version."""

import logging
from contextlib import suppress

from tagloop.errors import DamagedError, TagloopError
from tagloop.methods import live_method
from tagloop.methods.interface import LiveModel
from tagloop.registry.blobs import SERVED, DivergedError, read_blob, read_deltas, read_fit
from tagloop.registry.keys import DAMAGED_FIT, DAMAGED_SNAPSHOT, tell_trainer
from tagloop.registry.manifest import DEFAULT_FIT, Chain, Manifest, read_manifest, version_id
from tagloop.rules import Rules
from tagloop.store import Store

log = logging.getLogger(__name__)


class SiteModel:
    """A model that is always one whole version, the one that `version` names."""

    def __init__(self, store: Store, site: str, model: LiveModel, base: str) -> None:
        self.model = model
        self.rules = Rules()
        self._store = store
        self._site = site
        self._base = self._tip = base
        self._applied = 0
        self._fit = DEFAULT_FIT

    @property
    def version(self) -> str:
        return version_id(self._tip, self._fit)

    def use_rules(self, rules: Rules) -> None:
        if rules is not self.rules:
            self.model.use_rules(rules.never_suggested, rules.canonical(rules.declared))
            self.rules = rules

    def follow(self, chain: Chain, head: Manifest) -> bool:
        """Catch up in place, as far as the changes are intact. False if that takes a new base."""
        if chain.snapshot != self._base:
            return False
        try:
            for change in read_deltas(
                self._store, self._site, chain, SERVED, self._applied, self._tip
            ):
                self.model.apply(change.arrays)
                self._tip, self._applied = change.id, self._applied + 1
        except DivergedError:
            return False
        except DamagedError as damage:
            _report(self._store, self._site, DAMAGED_SNAPSHOT, chain.snapshot, damage)
        self._use_fit(head)
        return True

    def _use_fit(self, head: Manifest) -> None:
        for fit in (head.fit_history.live, *reversed(head.fit_history.accepted)):
            try:
                if fit != self._fit:
                    self.model.use_fit(read_fit(self._store, self._site, fit))
                    self._fit = fit
                return
            except DamagedError as damage:
                _report(self._store, self._site, DAMAGED_FIT, fit, damage)


def load(store: Store, site: str, head: Manifest, rules: Rules) -> SiteModel | None:
    """The newest version that is intact, if any is, and if this program can read it."""
    method = live_method(head.method, head.language)
    if method.signature != head.signature:
        log.warning("site %r: the model is from another release; a trainer must rebuild it", site)
        return None
    for chain in filter(None, (head.chain, head.fallback)):
        try:
            served, _ = read_blob(store, site, chain.snapshot, SERVED)
        except DamagedError as damage:
            latest = read_manifest(store, site)
            if (
                latest is None or latest.chain.snapshot != head.chain.snapshot
            ):  # collected, not damaged
                return load(store, site, latest, rules) if latest else None
            _report(store, site, DAMAGED_SNAPSHOT, chain.snapshot, damage)
            continue
        loaded = SiteModel(store, site, method.load_model(served), chain.snapshot)
        del served  # the model may outgrow these arrays
        loaded.follow(chain, head)
        loaded.use_rules(rules)
        return loaded
    return None


def _report(store: Store, site: str, kind: str, owner: str, damage: DamagedError) -> None:
    with suppress(TagloopError):  # serving matters more than telling
        head = read_manifest(store, site)
        if head and owner in (head.chain.snapshot, *(fit.id for fit in head.fit_history.fits)):
            log.warning("site %r: %s; using the version before", site, damage)
            tell_trainer(store, site, {kind: owner})
