"""The keys of a site's model table, and the requests that others leave there for its trainer."""

import secrets
import time
from collections.abc import Iterable, Mapping

from tagloop.ledger import SITES, site_token
from tagloop.store import Store, Table, Transaction

MANIFEST = "head"
RULES_REVISION = "rules-revision"  # changes whenever the tag rules do
HOLDER = "holder"  # the trainer that has the site's lease
USE_AT_REFIT = "use-at-refit"  # how often each tag had been used at the latest refit
IMPORTING_UNTIL = "importing-until"  # no routine refit starts before this time

# The trainer removes each request once it is done. A report of damage holds the damaged id.
WANT_REBUILD, WANT_SNAPSHOT, WANT_REFIT = "want-rebuild", "want-base", "want-refit"
WANT_RECORDS = "want-records"  # track records from held-back questions
DAMAGED_SNAPSHOT, DAMAGED_FIT = "damaged-base", "damaged-fit"
REQUESTS = (WANT_REBUILD, WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS, DAMAGED_SNAPSHOT, DAMAGED_FIT)


def model_table(site: str) -> Table:
    return Table(site, "model")


def tell_trainer(store: Store, site: str, notes: Mapping[str, str]) -> None:
    transaction = Transaction()
    transaction.expect(SITES, {site: site_token(store, site)})
    transaction.put(model_table(site), {key: note.encode() for key, note in notes.items()})
    store.commit(transaction)


def put_off_refits(store: Store, site: str, seconds: float = 30) -> None:
    """Keep routine refits from starting while a command has written only part of its work."""
    tell_trainer(store, site, {IMPORTING_UNTIL: str(time.time() + seconds)})


def ask(store: Store, site: str, requests: Iterable[str]) -> None:
    """Leave requests, each with a random value that tells it from an earlier one of its kind."""
    tell_trainer(store, site, dict.fromkeys(requests, secrets.token_hex(8)))
