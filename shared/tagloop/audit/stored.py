"""A site's latest report, and the findings that moderators have dismissed."""

import msgspec

from tagloop.audit.report import Report
from tagloop.ledger import SITES, site_token
from tagloop.store import Store, Table, Transaction

_REPORT = "report"


def read_report(store: Store, site: str) -> Report | None:
    (stored,) = store.get(Table(site, "audit"), [_REPORT])
    return msgspec.json.decode(stored, type=Report) if stored else None


def write_report(store: Store, site: str, token: bytes, report: Report) -> None:
    """Nothing is written if the site has been deleted since it had this token."""
    transaction = Transaction()
    transaction.expect(SITES, {site: token})
    transaction.put(Table(site, "audit"), {_REPORT: msgspec.json.encode(report)})
    store.commit(transaction)


def dismissed_keys(store: Store, site: str) -> frozenset[str]:
    return frozenset(store.keys(_dismissed(site)))


def dismiss_in(transaction: Transaction, site: str, *keys: str) -> None:
    transaction.put(_dismissed(site), dict.fromkeys(keys, b"1"))


def set_dismissed(store: Store, site: str, key: str, is_dismissed: bool) -> None:
    while True:
        transaction = Transaction()
        transaction.expect(SITES, {site: site_token(store, site)})
        if is_dismissed:
            dismiss_in(transaction, site, key)
        else:
            transaction.remove(_dismissed(site), [key])
        if store.commit(transaction):
            return


def _dismissed(site: str) -> Table:
    return Table(site, "dismissed")
