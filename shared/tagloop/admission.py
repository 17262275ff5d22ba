"""Giving a new site one of the `max_sites` slots, and taking back the slots of empty sites."""

from collections.abc import Collection
from contextlib import suppress

from tagloop.ledger import SITES, Ledger, SiteLimitError, list_sites, register_site
from tagloop.ledger.write_batch import CONFIRMED, WRITES, Tables
from tagloop.registry.keys import RULES_REVISION, model_table
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.store import Store, Table, Transaction

MAX_MARKERS = 100_000  # They are carried over in one commit.


def admit_site(store: Store, site: str, max_sites: int, spare: Collection[str] = ()) -> bytes:
    """Register a site. At the limit, an empty one that is not in `spare` makes room for it."""
    with suppress(SiteLimitError):
        return register_site(store, site, max_sites)
    others = {Tables.of(other).counters: [CONFIRMED] for other in list_sites(store)}
    for table, (confirmed,) in store.get_many(others).items():
        is_candidate = table.site not in spare and not int(confirmed or 0)
        if is_candidate and free_if_empty(store, table.site, MAX_MARKERS):
            break
    return register_site(store, site, max_sites)


def is_empty(store: Store, site: str) -> bool:
    """Whether a site has no question, no rule and no connector."""
    return not (
        any(Ledger(store, site).totals())
        or read_rules(store, site) != Rules()
        or store.keys(Table(site, "connector"))
    )


def free_if_empty(store: Store, site: str, max_markers: int = 0) -> bool:
    """Remove a site that is empty but for a few markers, and say whether it did.

    Its markers of deleted and withdrawn questions stay, in case the site ever comes back.
    """
    transaction, ledger = Transaction(), Ledger(store, site)
    guards = {SITES: [site], ledger.tables.counters: [WRITES], model_table(site): [RULES_REVISION]}
    for table, values in store.get_many(guards).items():
        transaction.expect(table, dict(zip(guards[table], values, strict=True)))
    if not is_empty(store, site):
        return False
    markers: dict[str, bytes] = {}
    for page in store.scan(ledger.tables.questions):
        markers |= page
        if len(markers) > max_markers:
            return False
    transaction.drop(site)
    transaction.remove(SITES, [site])
    transaction.put(ledger.tables.questions, markers)
    return store.commit(transaction)
