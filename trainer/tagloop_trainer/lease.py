"""One active trainer for each site.

A site names its holder, and a holder proves that it lives by one heartbeat for all its sites.
"""

import secrets
import threading
from collections.abc import Mapping
from contextlib import suppress

from tagloop.errors import TagloopError
from tagloop.ledger import SITES
from tagloop.registry.keys import HOLDER, model_table
from tagloop.store import SHARED, Store, Table, Transaction

HEARTBEATS = Table(SHARED, "trainers")  # trainer -> the store's time at which it counts as dead


class Leases:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store = store
        self._seconds = seconds
        self._trainer = secrets.token_hex(8)
        self._released = threading.Event()
        self._heart: threading.Thread | None = None

    def take_vacant(self, holders: Mapping[str, bytes | None]) -> dict[str, bytes]:
        """Take the sites whose holder is gone, and return the fence for each one's writes."""
        living, dead = _heartbeats(self._store)
        fences = {}
        for site, holder in holders.items():
            if _trainer_of(holder) in living - {self._trainer}:
                continue
            (token,) = self._store.get(SITES, [site])
            # Each tenure has its own fence, so a write begun in an earlier one cannot land.
            fence = f"{self._trainer}/{secrets.token_hex(4)}".encode()
            transaction = self._heartbeat()
            transaction.expect(SITES, {site: token})
            transaction.expect(model_table(site), {HOLDER: holder})
            transaction.put(model_table(site), {HOLDER: fence})
            transaction.remove(HEARTBEATS, dead)
            if token and self._store.commit(transaction):
                fences[site] = fence
                self._start_heart()
        return fences

    def release(self) -> None:
        self._released.set()
        if self._heart:
            self._heart.join(self._seconds)
        transaction = Transaction()
        transaction.remove(HEARTBEATS, [self._trainer])
        with suppress(TagloopError):  # If this fails, the lease simply runs out.
            self._store.commit(transaction)

    def _start_heart(self) -> None:
        if self._heart is None:
            self._heart = threading.Thread(target=self._beat, daemon=True)
            self._heart.start()

    def _beat(self) -> None:
        while not self._released.wait(self._seconds / 5):
            with suppress(TagloopError):
                self._store.commit(self._heartbeat())

    def _heartbeat(self) -> Transaction:
        transaction = Transaction()
        transaction.put(HEARTBEATS, {self._trainer: b"%f" % (self._store.now() + self._seconds)})
        return transaction


def has_trainer(store: Store, site: str) -> bool:
    (holder,) = store.get(model_table(site), [HOLDER])
    return _trainer_of(holder) in _heartbeats(store)[0]


def _trainer_of(holder: bytes | None) -> str:
    return (holder or b"").decode().partition("/")[0]


def _heartbeats(store: Store) -> tuple[set[str], set[str]]:
    """Return the living trainers and the dead ones."""
    now, trainers = store.now(), store.keys(HEARTBEATS)
    deadlines = zip(trainers, store.get(HEARTBEATS, trainers), strict=True)
    living = {trainer for trainer, deadline in deadlines if float(deadline or 0) > now}
    return living, set(trainers) - living
