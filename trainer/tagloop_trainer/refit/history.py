"""The rules of a fit history: when a refit is due, and which fits are kept."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from tagloop.methods.interface import FIT_WINDOW
from tagloop.registry.manifest import ACCEPTED, DEFAULT_FIT, FitHistory, FitRecord, Manifest

MIN_UPDATES, UPDATED_SHARE = 100, 0.15
SECONDS_AFTER_REMOVAL, SECONDS_AFTER_UPDATE = 3600, 24 * 3600
KEPT_ACCEPTED, KEPT_OTHERS = 5, 3


def has_lost_questions(manifest: Manifest) -> bool:
    return bool(manifest.fit_history.fits) and manifest.removed_at > manifest.fit_history.tried_at


def has_other_rules(manifest: Manifest) -> bool:
    """New synonyms or ignored tags change the questions' tags, though no update says so."""
    history = manifest.fit_history
    return bool(history.fits) and manifest.synonyms != history.tried_synonyms


def is_due(manifest: Manifest) -> bool:
    history = manifest.fit_history
    updates = manifest.position.updates - history.tried_updates
    if updates >= max(MIN_UPDATES, UPDATED_SHARE * min(manifest.questions, FIT_WINDOW)):
        return True
    patience = SECONDS_AFTER_REMOVAL if has_lost_questions(manifest) else SECONDS_AFTER_UPDATE
    return bool(updates and history.fits and time.time() - history.tried_at > patience)


def with_renewed(history: FitHistory, renewed: Mapping[str, FitRecord | None]) -> FitHistory:
    """A renewed fit keeps its place, its verdict and its pin. A lost pin moves to the default."""
    successors: dict[str, FitRecord] = {}
    for fit in history.fits:
        if new := renewed.get(fit.id, fit):
            successors[fit.id] = replace(fit, id=new.id, questions=new.questions)
    pinned = history.pinned
    if pinned:
        pinned = successors[pinned].id if pinned in successors else DEFAULT_FIT
    return replace(history, fits=tuple(successors.values()), pinned=pinned)


def with_fit(history: FitHistory, record: FitRecord) -> FitHistory:
    """Add a fit, and let the oldest go."""
    fits = (*history.fits, record)
    accepted = [fit.id for fit in fits if fit.state == ACCEPTED]
    others = [fit.id for fit in fits if fit.state != ACCEPTED]
    kept = {*accepted[-KEPT_ACCEPTED:], *others[-KEPT_OTHERS:], history.pinned}
    return replace(history, fits=tuple(fit for fit in fits if fit.id in kept))


def without_fits(history: FitHistory, damaged: set[str]) -> FitHistory:
    """Drop fits, and forget the last refit, so that the next one is due at once."""
    fits = tuple(fit for fit in history.fits if fit.id not in damaged)
    return FitHistory(fits, None if history.pinned in damaged else history.pinned)
