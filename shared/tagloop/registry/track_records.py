"""A site's track records in the store: held-back outcomes from its trainer, and live ones."""

import logging
import secrets
import time

import msgspec

from tagloop.errors import TagloopError
from tagloop.ledger.quality import Scoreboard, quality_table
from tagloop.rules import Rules
from tagloop.store import LAST, Store, Transaction
from tagloop.track_records.outcomes import Outcomes
from tagloop.track_records.verdicts import TrackRecords

log = logging.getLogger(__name__)

_HELD_BACK, _HELD_BACK_REVISION = "held-back", "held-back-revision"
REVISION_KEYS = (LAST, _HELD_BACK_REVISION)  # of `quality_table`; they change with any outcome
READING_SHARE = 0.02  # of the time that may go into reading a busy site's records again


class HeldBack(msgspec.Struct, frozen=True):
    questions: int = 0  # that the site had when the outcomes were made
    outcomes: Outcomes = {}


def read_held_back(store: Store, site: str) -> HeldBack:
    (stored,) = store.get(quality_table(site), [_HELD_BACK])
    return msgspec.msgpack.decode(stored, type=HeldBack) if stored else HeldBack()


def write_held_back(transaction: Transaction, site: str, held_back: HeldBack) -> None:
    stored, revision = msgspec.msgpack.encode(held_back), secrets.token_hex(8).encode()
    transaction.put(quality_table(site), {_HELD_BACK: stored, _HELD_BACK_REVISION: revision})


def read_track_records(store: Store, site: str, rules: Rules) -> TrackRecords:
    live = Scoreboard(store, site).outcomes(rules)
    return TrackRecords(read_held_back(store, site).outcomes, live, rules)


class RecordCache:
    """One site's track records in memory. They are not read until a prediction needs them."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._site = site
        self._records: TrackRecords | None = None
        self._revision: list[bytes | None] = []
        self._next_read = 0.0

    @property
    def is_in_use(self) -> bool:
        return self._records is not None

    def get(self, rules: Rules) -> TrackRecords:
        if self._records is None or self._records.rules is not rules:
            self._records, self._revision = TrackRecords({}, {}, rules), []
            self._read(rules)
        return self._records

    def refresh(self, revision: list[bytes | None], wait: bool) -> None:
        """Read the records again if the values of `REVISION_KEYS` have changed."""
        is_due = wait or time.monotonic() >= self._next_read
        if self._records and revision != self._revision and is_due:
            self._read(self._records.rules)

    def _read(self, rules: Rules) -> None:
        started = time.thread_time()
        try:
            revision = self._store.get(quality_table(self._site), REVISION_KEYS)
            self._records = read_track_records(self._store, self._site, rules)
            self._revision = revision
        except (TagloopError, msgspec.DecodeError) as error:  # Without a record, no tag is applied.
            log.warning("site %r: the track records cannot be read: %s", self._site, error)
        self._next_read = time.monotonic() + (time.thread_time() - started) / READING_SHARE
