"""Choosing a site's fit. The counts stay current whichever is chosen; no trainer is needed."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from tagloop.errors import InputError
from tagloop.ledger import site_token
from tagloop.registry.manifest import (
    ACCEPTED,
    DEFAULT_FIT,
    ROLLED_BACK,
    FitHistory,
    FitRecord,
    Manifest,
    change_manifest,
    read_manifest,
)
from tagloop.store import Store

_SHIPPED = FitRecord(DEFAULT_FIT, ACCEPTED, fitted_at=0.0, questions=0)


def describe(store: Store, site: str) -> dict[str, Any]:
    """The current version and the fits on offer, newest first, ready for JSON."""
    site_token(store, site)
    head = read_manifest(store, site)
    fitting = head.fit_history if head else FitHistory()
    return {
        "site": site,
        "model": head and head.id,
        "questions": head.questions if head else 0,
        "published_at": head and head.published_at,
        "pinned": fitting.pinned,
        "fits": [
            to_builtins(fit) | {"fitted_at": fit.fitted_at or None, "live": fit.id == fitting.live}
            for fit in reversed((_SHIPPED, *fitting.fits))
        ],
    }


def pin(store: Store, site: str, fit_id: str | None = None) -> Manifest:
    """Serve one fit (by default the live one) until `unpin`, whatever is fitted later."""

    def choose(head: Manifest) -> Manifest:
        chosen = (
            head.fit_history.live
            if fit_id in (None, head.id)
            else _find(head.fit_history, str(fit_id))
        )
        return replace(head, fit_history=replace(head.fit_history, pinned=chosen))

    return change_manifest(store, site, choose)


def unpin(store: Store, site: str) -> Manifest:
    """Serve the newest accepted fit again."""
    return _change(store, site, lambda now: replace(now, pinned=None))


def rollback(store: Store, site: str) -> Manifest:
    """Withdraw the live fit in favour of the one accepted before it. A pin moves along."""

    def withdraw(now: FitHistory) -> FitHistory:
        if now.live == DEFAULT_FIT:
            raise InputError(f"site {site!r} uses the default fit: there is none to roll back to")
        place = [fit.id for fit in now.fits].index(now.live)
        earlier, later = now.fits[:place], now.fits[place + 1 :]
        fits = (*earlier, replace(now.fits[place], state=ROLLED_BACK), *later)
        return replace(now, fits=fits, pinned=now.pinned and FitHistory(earlier).live)

    return _change(store, site, withdraw)


def _change(store: Store, site: str, edit: Callable[[FitHistory], FitHistory]) -> Manifest:
    return change_manifest(
        store, site, lambda head: replace(head, fit_history=edit(head.fit_history))
    )


def _find(fitting: FitHistory, name: str) -> str:
    """The fit that a fit's id, its serial number or a model version's id names."""
    known = [DEFAULT_FIT, *(fit.id for fit in fitting.fits)]
    for fit in known:
        if name.rpartition(".")[2] in (fit, fit.partition("-")[0]):
            return fit
    raise InputError(f"unknown fit {name!r} (fits: {', '.join(reversed(known))})")
