"""The register of sites. A site appears with its first event, up to a limit."""

import secrets
import time
from contextlib import suppress

from tagloop.errors import InputError, UnavailableError
from tagloop.store import FORMAT, META, SHARED, Store, Table, Transaction

# Each site has a random token. A commit that expects it fails once the site is deleted.
SITES = Table(SHARED, "sites")
_LAST_DELETION = "site-deleted-at"


class SiteLimitError(InputError):
    """There is no room for another site."""


def list_sites(store: Store) -> list[str]:
    return sorted(store.keys(SITES))


def site_token(store: Store, site: str) -> bytes:
    """The token of a site that must exist."""
    (token,) = store.get(SITES, [site])
    if token is None:
        known = ", ".join(map(repr, list_sites(store)[:10])) or "none yet"
        raise InputError(f"unknown site {site!r} (sites: {known})")
    return token


def register_site(store: Store, site: str, max_sites: int) -> bytes:
    """The site's token, made now if the site is new."""
    while True:
        (token,) = store.get(SITES, [site])
        if token is not None:
            return token
        (registrations,) = store.get(META, ["registrations"])
        if len(store.keys(SITES)) >= max_sites:
            raise SiteLimitError(f"the new site {site!r} is over the limit of {max_sites} sites")
        transaction = Transaction()
        transaction.expect(SITES, {site: None})
        transaction.expect(META, {"registrations": registrations})
        transaction.put(SITES, {site: secrets.token_hex(8).encode()})
        transaction.put(META, {"format": b"%d" % FORMAT})
        transaction.add(META, "registrations", 1)
        store.commit(transaction)


def delete_site(store: Store, site: str) -> None:
    """Erase all that is stored for a site. Its next event starts it afresh."""
    while True:
        transaction = Transaction()
        transaction.expect(SITES, {site: site_token(store, site)})
        transaction.drop(site)
        transaction.remove(SITES, [site])
        if store.commit(transaction):
            break
    # This is a commit of its own, since a full store accepts only those that add nothing.
    with suppress(UnavailableError):
        transaction = Transaction()
        transaction.put(META, {_LAST_DELETION: b"%d" % (time.time() * 1000 + 1)})
        store.commit(transaction)
    store.scrub()


def last_site_deletion(store: Store) -> int:
    """When a site was last deleted, in epoch milliseconds. Its name is not kept."""
    return int(store.get(META, [_LAST_DELETION])[0] or 0)
