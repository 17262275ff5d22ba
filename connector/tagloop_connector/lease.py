"""One active connector for each site, so that two never make the same write."""

import secrets
import threading
from contextlib import suppress

from tagloop.admission import admit_site
from tagloop.errors import TagloopError
from tagloop.ledger import SITES
from tagloop.settings import Settings
from tagloop.store import Store, Table, Transaction

_HOLDER, _DEADLINE = "holder", "deadline"


class ConnectorLease:
    def __init__(self, store: Store, table: Table, settings: Settings) -> None:
        self._store = store
        self._table = table
        self._settings = settings
        self._name = secrets.token_hex(8).encode()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def take(self) -> bool:
        """Take the lease, unless a living connector has it. This creates a site that is new."""
        site = self._table.site
        token = admit_site(self._store, site, self._settings.max_sites)
        holder, deadline = self._store.get(self._table, [_HOLDER, _DEADLINE])
        if holder != self._name and float(deadline or 0) > self._store.now():
            return False
        transaction = Transaction()
        transaction.expect(SITES, {site: token})
        transaction.expect(self._table, {_HOLDER: holder, _DEADLINE: deadline})
        transaction.put(self._table, {_HOLDER: self._name, _DEADLINE: self._deadline()})
        is_taken = self._store.commit(transaction)
        if is_taken and not self._heart.is_alive():
            self._heart.start()
        return is_taken

    def is_held(self) -> bool:
        return self._store.get(self._table, [_HOLDER]) == [self._name]

    def transaction(self) -> Transaction:
        """A transaction that commits only while this connector has the lease."""
        transaction = Transaction()
        transaction.expect(self._table, {_HOLDER: self._name})
        return transaction

    def release(self) -> None:
        self._released.set()
        if self._heart.is_alive():
            self._heart.join(self._settings.lease)
            self._set_deadline(b"0")

    def _beat(self) -> None:
        while not self._released.wait(self._settings.lease / 5):
            self._set_deadline()

    def _set_deadline(self, deadline: bytes | None = None) -> None:
        with suppress(TagloopError):  # The lease then lapses.
            transaction = self.transaction()
            transaction.put(self._table, {_DEADLINE: deadline or self._deadline()})
            self._store.commit(transaction)

    def _deadline(self) -> bytes:
        return b"%f" % (self._store.now() + self._settings.lease)
