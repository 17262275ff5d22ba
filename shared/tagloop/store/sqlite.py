"""The store in one SQLite file, which several processes may share."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from tagloop.embedded import make_folder
from tagloop.errors import InputError, UnavailableError
from tagloop.store.port import LAST, Table, Transaction

_BUSY_MS = 15_000
_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32768;
CREATE TABLE IF NOT EXISTS entries (
    site TEXT, name TEXT, key TEXT, value BLOB NOT NULL, UNIQUE (site, name, key));
CREATE TABLE IF NOT EXISTS ranks (
    site TEXT, name TEXT, key TEXT, score REAL NOT NULL, PRIMARY KEY (site, name, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ranks_by_score ON ranks (site, name, score, key);
"""
# SQLite counts by reading every row. Triggers also keep up with an older release's writes.
_RANK_COUNTS = (
    """CREATE TABLE rank_counts (
    site TEXT, name TEXT, count INTEGER NOT NULL, PRIMARY KEY (site, name)) WITHOUT ROWID""",
    "INSERT INTO rank_counts SELECT site, name, count(*) FROM ranks GROUP BY site, name",
    """CREATE TRIGGER count_rank BEFORE INSERT ON ranks
    WHEN NOT EXISTS (SELECT 1 FROM ranks WHERE (site, name, key) = (new.site, new.name, new.key))
    BEGIN INSERT INTO rank_counts VALUES (new.site, new.name, 1)
        ON CONFLICT (site, name) DO UPDATE SET count = count + 1; END""",
    """CREATE TRIGGER uncount_rank AFTER DELETE ON ranks BEGIN
    UPDATE rank_counts SET count = count - 1 WHERE (site, name) = (old.site, old.name);
    DELETE FROM rank_counts WHERE (site, name, count) = (old.site, old.name, 0); END""",
)
_HAS_RANK_COUNTS = "SELECT 1 FROM sqlite_master WHERE name = 'rank_counts'"
_SCRATCH = "PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF;"
_IN_TABLE = "WHERE site = ? AND name = ?"
_PUT = (
    "INSERT INTO entries VALUES (?, ?, ?, ?)"
    " ON CONFLICT (site, name, key) DO UPDATE SET value = excluded.value"
)


class SqliteStore:
    def __init__(self, path: Path, *, scratch: bool = False) -> None:
        self._path = path
        self._lock = threading.RLock()
        try:
            make_folder(path.parent, scratch=scratch)
            self._db = sqlite3.connect(
                path, timeout=_BUSY_MS / 1000, isolation_level=None, check_same_thread=False
            )
            self._use_write_ahead_log()
            self._db.executescript(_SCHEMA + (_SCRATCH if scratch else ""))
            self._add_rank_counts()
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            failure = UnavailableError if busy else InputError
            raise failure(f"cannot open the store {path}: {error}") from error

    def get(self, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._transaction("DEFERRED"):
            return self._get(table, keys)

    def get_many(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[bytes | None]]:
        with self._transaction("DEFERRED"):
            return {table: self._get(table, wanted) for table, wanted in keys.items()}

    def sizes(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[int]]:
        with self._transaction("DEFERRED"):
            return {
                table: [size or 0 for size in self._get(table, wanted, "length(value)")]
                for table, wanted in keys.items()
            }

    def keys(self, table: Table) -> list[str]:
        with self._connection() as db:
            return [key for (key,) in db.execute(f"SELECT key FROM entries {_IN_TABLE}", table)]

    def scan(self, table: Table) -> Iterator[dict[str, bytes]]:
        query = f"SELECT key, value FROM entries {_IN_TABLE} AND key >= ? ORDER BY key LIMIT 2000"
        start = ""
        while True:
            with self._connection() as db:
                page = dict(db.execute(query, (*table, start)))
            if not page:
                return
            start = next(reversed(page)) + "\0"
            yield page

    def lowest(
        self,
        index: Table,
        limit: int,
        *,
        skip: int = 0,
        at_least: float = float("-inf"),
        at_most: float = float("inf"),
    ) -> list[tuple[str, float]]:
        query = f"SELECT key, score FROM ranks {_IN_TABLE} AND score BETWEEN ? AND ?"
        values = (*index, at_least, at_most, skip, limit)
        with self._connection() as db:
            return db.execute(f"{query} ORDER BY score, key LIMIT ?, ?", values).fetchall()

    def count(self, index: Table) -> int:
        with self._connection() as db:
            found = db.execute(f"SELECT count FROM rank_counts {_IN_TABLE}", index).fetchone()
        return int(found[0]) if found else 0

    def commit(self, transaction: Transaction) -> bool:
        with self._transaction("IMMEDIATE") as db:
            for table, expected in transaction.expected.items():
                if self._get(table, list(expected)) != list(expected.values()):
                    return False
            for kind, gone in (("entries", transaction.removed), ("ranks", transaction.unranked)):
                for site in transaction.dropped:
                    db.execute(f"DELETE FROM {kind} WHERE site = ?", (site,))
                for (site, name), keys in gone.items():
                    rows = [(site, name, key) for key in keys]
                    db.executemany(f"DELETE FROM {kind} {_IN_TABLE} AND key = ?", rows)
            for table, values in transaction.written.items():
                db.executemany(_PUT, [table + item for item in values.items()])
            for index, scores in transaction.ranked.items():
                ranks = [index + item for item in scores.items()]
                db.executemany("INSERT OR REPLACE INTO ranks VALUES (?, ?, ?, ?)", ranks)
            for table, key, amount in transaction.added:
                self._add(table, key, amount)
            for table, value in transaction.appended:
                db.execute(_PUT, (*table, str(self._add(table, LAST, 1)), value))
        return True

    def now(self) -> float:
        return time.time()

    def check(self) -> None:
        """A file has no settings that could change, and only a write shows a full disk."""

    def scrub(self) -> bool:
        """Empty the write-ahead log, which holds old pages. Gives way to a busy file."""
        with self._connection() as db:
            db.execute("PRAGMA busy_timeout = 20")
            try:
                return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                db.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for this lock when two processes create the file at once.
        deadline = time.monotonic() + _BUSY_MS / 1000
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _add_rank_counts(self) -> None:
        if self._db.execute(_HAS_RANK_COUNTS).fetchone():
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            if not self._db.execute(_HAS_RANK_COUNTS).fetchone():  # Another process may be first.
                for statement in _RANK_COUNTS:
                    self._db.execute(statement)

    def _get(self, table: Table, keys: Sequence[str], column: str = "value") -> list[Any]:
        found: dict[str, Any] = {}
        max_keys = min(30_000, self._db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) - len(table))
        for some in batched(keys, max_keys):
            marks = ",".join("?" * len(some))
            query = f"SELECT key, {column} FROM entries {_IN_TABLE} AND key IN ({marks})"
            found.update(self._db.execute(query, (*table, *some)))
        return list(map(found.get, keys))

    def _add(self, table: Table, key: str, amount: int) -> int:
        total = int(self._get(table, [key])[0] or 0) + amount
        self._db.execute(_PUT, (*table, key, b"%d" % total))
        return total

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._db
            except sqlite3.DatabaseError as error:
                raise UnavailableError(f"the store {self._path} is unavailable: {error}") from error

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as db:
            db.execute(f"BEGIN {kind}")
            with db:
                yield db
