"""Choosing a site's live fit. This needs no trainer, and leaves the counts as they are."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from tagloop.errors import ConflictError, InputError
from tagloop.ledger import site_token
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.manifest import (
    ACCEPTED,
    DEFAULT_FIT,
    ROLLED_BACK,
    FitHistory,
    FitRecord,
    Manifest,
    encode_manifest,
    read_manifest,
    require_manifest,
)
from tagloop.store import Store, Transaction

_SHIPPED = FitRecord(DEFAULT_FIT, ACCEPTED, fitted_at=0.0, questions=0)


def describe(store: Store, site: str) -> dict[str, Any]:
    """Return the current version and the kept fits, newest first, ready for JSON."""
    site_token(store, site)
    manifest = read_manifest(store, site)
    history = manifest.fit_history if manifest else FitHistory()
    return {
        "site": site,
        "model": manifest and manifest.id,
        "questions": manifest.questions if manifest else 0,
        "published_at": manifest and manifest.published_at,
        "pinned": history.pinned,
        "fits": [
            to_builtins(fit) | {"fitted_at": fit.fitted_at or None, "live": fit.id == history.live}
            for fit in reversed((_SHIPPED, *history.fits))
        ],
    }


def pin(store: Store, site: str, name: str | None = None) -> Manifest:
    """Serve one fit (by default the live one) until `unpin`, whatever is fitted later."""

    def choose(manifest: Manifest) -> FitHistory:
        history = manifest.fit_history
        is_live = name is None or name == manifest.id
        return replace(history, pinned=history.live if is_live else _find(history, str(name)))

    return _change(store, site, choose)


def unpin(store: Store, site: str) -> Manifest:
    """Serve the newest accepted fit again."""
    return _change(store, site, lambda manifest: replace(manifest.fit_history, pinned=None))


def rollback(store: Store, site: str, name: str | None = None) -> Manifest:
    """Withdraw the live fit in favour of the one accepted before it, which inherits any pin.

    If the fit is named, it must be the live one, so that asking twice withdraws only one.
    """

    def withdraw(manifest: Manifest) -> FitHistory:
        history = manifest.fit_history
        if name is not None and _find(history, name) != history.live:
            raise ConflictError(f"fit {name} is not live; fit {history.live} is")
        if history.live not in history.ids:
            raise InputError(f"site {site!r} uses the default fit: there is none to roll back to")
        place = history.ids.index(history.live)
        pinned = history.pinned and FitHistory(history.fits[:place]).live
        return replace(_restated(history, place, ACCEPTED, ROLLED_BACK), pinned=pinned)

    return _change(store, site, withdraw)


def undo_rollback(store: Store, site: str, name: str | None = None) -> Manifest:
    """Accept a withdrawn fit again, by default the first after the live one. Its pin comes back."""

    def reinstate(manifest: Manifest) -> FitHistory:
        history = manifest.fit_history
        later = history.fits[[DEFAULT_FIT, *history.ids].index(history.live) :]
        withdrawn = (fit.id for fit in later if fit.state == ROLLED_BACK)
        fit = next(withdrawn, None) if name is None else _find(history, name)
        if fit in history.ids:
            place = history.ids.index(fit)
            restored = _restated(history, place, ROLLED_BACK, ACCEPTED)
            if restored != history:
                gave_pin = history.pinned == FitHistory(history.fits[:place]).live
                return replace(restored, pinned=fit) if gave_pin else restored
        raise ConflictError(f"fit {name} is not rolled back" if name else "no rollback to undo")

    return _change(store, site, reinstate)


def _restated(history: FitHistory, place: int, old: str, new: str) -> FitHistory:
    """Give one fit the new state if it has the old one. A rejected fit stays rejected."""
    fits = list(history.fits)
    if fits[place].state == old:
        fits[place] = replace(fits[place], state=new)
    return replace(history, fits=tuple(fits))


def discard_fits(store: Store, site: str, since: float) -> None:
    """Drop the unpinned fits that were made from `since` on, and have the next refit due."""

    def discard(manifest: Manifest) -> FitHistory:
        history = manifest.fit_history
        kept = (fit for fit in history.fits if fit.fitted_at < since or fit.id == history.pinned)
        return FitHistory(tuple(kept), history.pinned)

    if read_manifest(store, site):
        _change(store, site, discard)


def _change(store: Store, site: str, edit: Callable[[Manifest], FitHistory]) -> Manifest:
    """Replace the fit history, and try again if the trainer has published meanwhile."""
    while True:
        stored, manifest = require_manifest(store, site)
        manifest = replace(manifest, fit_history=edit(manifest))
        transaction = Transaction()
        transaction.expect(model_table(site), {MANIFEST: stored})
        transaction.put(model_table(site), {MANIFEST: encode_manifest(manifest)})
        if store.commit(transaction):
            return manifest


def _find(history: FitHistory, name: str) -> str:
    """Find a fit by its id, its serial number, or the id of a model version that uses it."""
    known = [DEFAULT_FIT, *history.ids]
    for fit in known:
        if name.rpartition(".")[2] in (fit, fit.partition("-")[0]):
            return fit
    raise InputError(f"unknown fit {name!r} (fits: {', '.join(reversed(known))})")
