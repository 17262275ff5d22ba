"""One site's model in memory, and bringing it up to the stored version."""

import logging
from contextlib import suppress

from tagloop.errors import TagloopError
from tagloop.methods import live_method
from tagloop.methods.interface import LiveModel
from tagloop.rules import Rules
from tagloop.store import Store
from tagloop.versions.catalog import (
    DAMAGED_BASE,
    DAMAGED_FIT,
    DEFAULT_FIT,
    Chain,
    DamagedError,
    Head,
    read_head,
    tell_trainer,
    version_id,
)
from tagloop.versions.parts import SERVED, DivergedError, read_changes, read_fit, read_part

log = logging.getLogger(__name__)


class Loaded:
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

    def follow(self, chain: Chain, head: Head) -> bool:
        """Catch up in place, as far as the changes are intact. False if that takes a new base."""
        if chain.base != self._base:
            return False
        try:
            for change in read_changes(
                self._store, self._site, chain, SERVED, self._applied, self._tip
            ):
                self.model.apply(change.arrays)
                self._tip, self._applied = change.id, self._applied + 1
        except DivergedError:
            return False
        except DamagedError as damage:
            _report(self._store, self._site, DAMAGED_BASE, chain.base, damage)
        self._use_fit(head)
        return True

    def _use_fit(self, head: Head) -> None:
        for fit in (head.fitting.live, *reversed(head.fitting.accepted)):
            try:
                if fit != self._fit:
                    self.model.use_fit(read_fit(self._store, self._site, fit))
                    self._fit = fit
                return
            except DamagedError as damage:
                _report(self._store, self._site, DAMAGED_FIT, fit, damage)


def load(store: Store, site: str, head: Head, rules: Rules) -> Loaded | None:
    """The newest version that is intact, if any is, and if this program can read it."""
    method = live_method(head.method, head.language)
    if method.signature != head.signature:
        log.warning("site %r: the model is from another release; a trainer must rebuild it", site)
        return None
    for chain in filter(None, (head.chain, head.fallback)):
        try:
            served, _ = read_part(store, site, chain.base, SERVED)
        except DamagedError as damage:
            latest = read_head(store, site)
            if latest is None or latest.chain.base != head.chain.base:  # collected, not damaged
                return load(store, site, latest, rules) if latest else None
            _report(store, site, DAMAGED_BASE, chain.base, damage)
            continue
        loaded = Loaded(store, site, method.load_model(served), chain.base)
        del served  # the model may outgrow these arrays
        loaded.follow(chain, head)
        loaded.use_rules(rules)
        return loaded
    return None


def _report(store: Store, site: str, kind: str, owner: str, damage: DamagedError) -> None:
    with suppress(TagloopError):  # serving matters more than telling
        head = read_head(store, site)
        if head and owner in (head.chain.base, *(fit.id for fit in head.fitting.fits)):
            log.warning("site %r: %s; using the version before", site, damage)
            tell_trainer(store, site, {kind: owner})
