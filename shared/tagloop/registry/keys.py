"""The keys of a site's model table, and the requests that others leave there for its trainer."""

from collections.abc import Mapping

from tagloop.ledger import SITES, site_token
from tagloop.store import Store, Table, Transaction

# The keys of a site's `model_table`.
MANIFEST = "head"
RULES_REVISION = "rules-revision"
HOLDER = "holder"  # of the trainers' lease
IMPORTING_UNTIL = "importing-until"
# Requests to the site's trainer, which removes each one when it is done.
WANT_REBUILD, WANT_SNAPSHOT, WANT_REFIT = "want-rebuild", "want-base", "want-refit"
DAMAGED_SNAPSHOT, DAMAGED_FIT = "damaged-base", "damaged-fit"  # each holds an id


def model_table(site: str) -> Table:
    return Table(site, "model")


def tell_trainer(store: Store, site: str, notes: Mapping[str, str]) -> None:
    transaction = Transaction()
    transaction.expect(SITES, {site: site_token(store, site)})
    transaction.put(model_table(site), {key: note.encode() for key, note in notes.items()})
    store.commit(transaction)
