"""The store port: named tables, ordered indexes, and one atomic conditional commit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

SHARED = ""  # the `site` of tables that belong to no site
LAST = "last"  # the counter that numbers a table's appended values


class Table(NamedTuple):
    """The address of a table (key -> bytes) or of an index (key -> score).

    `site` may be any text. `name` is a constant of the program, used for one of the two kinds.
    """

    site: str
    name: str


class Transaction:
    """Conditions and writes, on any tables of any sites, for one `Store.commit`.

    Writes happen in this order: drops, removals, puts and ranks, additions, appends.
    """

    def __init__(self) -> None:
        self.expected: dict[Table, dict[str, bytes | None]] = {}
        self.dropped: list[str] = []
        self.removed: dict[Table, list[str]] = {}
        self.unranked: dict[Table, list[str]] = {}
        self.written: dict[Table, dict[str, bytes]] = {}
        self.ranked: dict[Table, dict[str, float]] = {}
        self.added: list[tuple[Table, str, int]] = []
        self.appended: list[tuple[Table, bytes]] = []

    def expect(self, table: Table, values: Mapping[str, bytes | None]) -> None:
        """Commit only if the keys hold these values; None means that the key is absent."""
        if values:
            self.expected.setdefault(table, {}).update(values)

    def put(self, table: Table, values: Mapping[str, bytes]) -> None:
        """Set keys. A value is never empty; split one of more than a few MiB."""
        if not all(values.values()):
            raise ValueError(f"an empty value cannot be stored in {table.name}")
        if values:
            self.written.setdefault(table, {}).update(values)

    def remove(self, table: Table, keys: Iterable[str]) -> None:
        if listed := list(keys):
            self.removed.setdefault(table, []).extend(listed)

    def rank(self, index: Table, scores: Mapping[str, float]) -> None:
        """Set scores, which are finite."""
        if scores:
            self.ranked.setdefault(index, {}).update(scores)

    def unrank(self, index: Table, keys: Iterable[str]) -> None:
        if listed := list(keys):
            self.unranked.setdefault(index, []).extend(listed)

    def add(self, table: Table, key: str, amount: int) -> None:
        """Add to a counter, which starts at 0 and reads as decimal digits."""
        if amount:
            self.added.append((table, key, amount))

    def append(self, table: Table, value: bytes) -> None:
        """Add 1 to the table's counter `LAST`, and put the value under that number."""
        self.appended.append((table, value))

    def drop(self, site: str) -> None:
        """Remove every table and index of a site."""
        self.dropped.append(site)


class Store(Protocol):
    """Threads may share it. Every method may raise `UnavailableError` or `RefusedError`."""

    def get(self, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        """Return the keys' values as they were at one moment, with None for an absent key."""

    def get_many(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[bytes | None]]:
        """Read several tables in one round trip. A commit may fall between two of them."""

    def sizes(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[int]]:
        """Like `get_many`, but return only each value's length in bytes, and 0 if it is absent."""

    def keys(self, table: Table) -> list[str]:
        """Every key of a small table, in no order."""

    def scan(self, table: Table) -> Iterator[dict[str, bytes]]:
        """Yield the table in pages, unordered. A key that stays in it comes at least once."""

    def lowest(
        self,
        index: Table,
        limit: int,
        *,
        skip: int = 0,
        at_least: float = float("-inf"),
        at_most: float = float("inf"),
    ) -> list[tuple[str, float]]:
        """Return keys with their scores, ordered by score and then by key. Skipping is slow."""

    def count(self, index: Table) -> int:
        """How many keys an index holds."""

    def commit(self, transaction: Transaction) -> bool:
        """Make all the writes once, or none and return False if an expectation fails.

        After `UnavailableError` either has happened, never a part: read again to find out.
        A store that is out of memory refuses transactions, except those that only remove.
        """

    def now(self) -> float:
        """Epoch seconds by the store's clock, which all its clients share."""

    def check(self) -> None:
        """Raise if the store could not safely take a commit now. Roles ask every few seconds."""

    def scrub(self) -> bool:
        """Wipe removed values from the store's files, if a client can. False if they are busy."""

    def close(self) -> None: ...
