"""Topics as rows of one SQLite file. Each topic has one partition."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count, starmap

from filelock import FileLock

from tagloop.bus.port import (
    Consumer,
    Extent,
    Fetched,
    Message,
    Mirror,
    Partition,
    Record,
    check_sizes,
)
from tagloop.bus.sqlite.membership import Membership
from tagloop.embedded import make_folder
from tagloop.errors import TagloopError, UnavailableError
from tagloop.settings import Settings

FORMAT = 1
RETENTION_SECONDS = 7 * 86_400
PRUNE_INTERVAL = 60.0
PRUNE_RECORDS = 20_000
FETCH_BYTES = 16 * 2**20

# A record's row id is its topic's `base` plus its offset, so one B-tree serves every topic.
TOPIC_SPAN = 2**44
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS topics (
    name TEXT PRIMARY KEY, id TEXT NOT NULL, base INTEGER NOT NULL,
    first INTEGER NOT NULL DEFAULT 0, next INTEGER NOT NULL DEFAULT 0,
    consumed INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, timestamp INTEGER NOT NULL, key BLOB, value BLOB
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteBus:
    def __init__(self, settings: Settings, *, durable: bool = True) -> None:
        self._settings = settings
        self._path = settings.data / "bus.sqlite"
        self._durable = durable
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def create_topics(self, topics: Collection[str]) -> None:
        if len(self.extents(topics)) < len(topics):
            self.publish(dict.fromkeys(topics, ()))

    def extents(self, topics: Collection[str], *, partial: bool = False) -> dict[Partition, Extent]:
        with self._database() as database:
            rows = database.execute("SELECT name, id, first, next FROM topics").fetchall()
        return {Partition(name, 0): Extent(*extent) for name, *extent in rows if name in topics}

    def topic_ids(self, topics: Collection[str]) -> list[str]:
        return sorted(extent.topic_id for extent in self.extents(topics).values())

    def mirrored(self, topics: Collection[str]) -> dict[Partition, Mirror]:
        with self._database() as database:
            rows = database.execute(
                "SELECT name, consumed, coalesce(note, '') FROM topics LEFT JOIN notes USING (name)"
                " WHERE consumed OR note IS NOT NULL"
            ).fetchall()
        return {Partition(name, 0): Mirror(*mirror) for name, *mirror in rows if name in topics}

    def publish(self, messages: Mapping[str, Sequence[Message]]) -> None:
        check_sizes(messages)
        with self._database() as database, database:
            database.execute("BEGIN IMMEDIATE")
            now = int(time.time() * 1000)
            for topic, topic_messages in messages.items():
                database.execute(
                    "INSERT INTO topics (name, id, base, next)"
                    " VALUES (?1, ?2, ?3 * (SELECT count(*) FROM topics), ?4)"
                    " ON CONFLICT (name) DO UPDATE SET next = next + ?4",
                    (topic, uuid.uuid4().hex[:16], TOPIC_SPAN, len(topic_messages)),
                )
                (first_id,) = database.execute(
                    "SELECT base + next - ? FROM topics WHERE name = ?",
                    (len(topic_messages), topic),
                ).fetchone()
                ids = count(first_id)
                database.executemany(
                    "INSERT INTO records VALUES (?, ?, ?, ?)",
                    [(next(ids), now, key, value) for key, value in topic_messages],
                )

    def consumer(self, topics: Collection[str], *, grouped: bool) -> Consumer:
        folder = self._settings.data / "workers" / self._settings.topic_prefix
        membership = Membership(folder, self._settings.group_timeout) if grouped else None
        return SqliteConsumer(self, topics, membership)

    def fetch(self, topic: str, offset: int, limit: int) -> list[Record]:
        """The records from `offset` on, or from the first one kept."""
        records, size = [], 0
        with self._database() as database:
            rows = database.execute(
                "SELECT name, 0, records.id - base, timestamp, key, value FROM topics, records"
                " WHERE name = ? AND records.id >= base + ? AND records.id < base + next"
                " ORDER BY records.id LIMIT ?",
                (topic, offset, limit),
            )
            for record in starmap(Record, rows):
                records.append(record)
                size += len(record.value or b"")
                if size > FETCH_BYTES:
                    break
            rows.close()
        return records

    def mirror(self, mirrors: Mapping[Partition, Mirror]) -> None:
        known = self.mirrored([partition.topic for partition in mirrors])
        rows = [
            (each.topic, mirror) for each, mirror in mirrors.items() if known.get(each) != mirror
        ]
        if not rows:
            return
        with self._database() as database, database:
            database.execute("BEGIN IMMEDIATE")
            for topic, (offset, note) in rows:
                database.execute("UPDATE topics SET consumed = ? WHERE name = ?", (offset, topic))
                database.execute("REPLACE INTO notes VALUES (?, ?)", (topic, note))

    def prune(self, now: float) -> bool:
        """Drop some expired records, but no input that is still unread. True if more remain."""
        cutoff = (now - RETENTION_SECONDS) * 1000
        more = False
        with self._database() as database, database:
            database.execute("BEGIN IMMEDIATE")
            topics = database.execute("SELECT name, base, first, next, consumed FROM topics")
            for name, base, first, end, consumed in topics.fetchall():
                is_input = name.endswith((".questions", ".confirmations"))
                bound = min(consumed if is_input else end, end, first + PRUNE_RECORDS)
                (keep,) = database.execute(
                    "SELECT coalesce(min(id), ?2) FROM records"
                    " WHERE id >= ?1 AND id < ?2 AND timestamp >= ?3",
                    (base + first, base + bound, cutoff),
                ).fetchone()
                if keep > base + first:
                    database.execute("DELETE FROM records WHERE id >= ? AND id < ?", (base, keep))
                    database.execute(
                        "UPDATE topics SET first = ? WHERE name = ?", (keep - base, name)
                    )
                more |= keep == base + first + PRUNE_RECORDS
        return more

    def erase(self, offsets: Mapping[str, Sequence[int]]) -> None:
        """Turn the records at these offsets of each topic into tombstones."""
        with self._database() as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany(
                "UPDATE records SET value = NULL"
                " WHERE id = ? + (SELECT base FROM topics WHERE name = ?)",
                [(offset, topic) for topic, each in offsets.items() for offset in each],
            )

    def scrub(self) -> bool:
        """Empty the write-ahead log, which holds erased records. False if it stays in use."""
        with self._database() as database:
            return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.DatabaseError, OSError) as error:
                raise UnavailableError(f"{self._path}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        make_folder(self._path.parent, scratch=not self._durable)
        database = sqlite3.connect(
            self._path,
            timeout=self._settings.send_timeout,
            isolation_level=None,
            check_same_thread=False,
        )
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise TagloopError(f"{self._path} has format {found}, from a newer tagloop: upgrade")
        if found < FORMAT:
            # Switching to WAL fails at once, without waiting, if another process is doing so too.
            with FileLock(self._path.with_suffix(".lock")):
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(SCHEMA)
        database.execute("CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, note TEXT)")
        database.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
        database.execute("PRAGMA secure_delete = ON")
        database.execute(f"PRAGMA journal_size_limit = {FETCH_BYTES}")
        return database


class SqliteConsumer:
    def __init__(self, bus: SqliteBus, topics: Collection[str], group: Membership | None) -> None:
        self._bus = bus
        self._topics = sorted(topics)
        self._group = group
        self._offsets: dict[Partition, int] = {}
        self._next_prune = 0.0

    def assigned(self) -> list[Partition]:
        share = self._group.share(self._topics) if self._group else self._topics
        return [Partition(topic, 0) for topic in share]

    def seek(self, offsets: Mapping[Partition, int | None]) -> None:
        self._offsets = {each: offset for each, offset in offsets.items() if offset is not None}

    def poll(self, timeout: float, limit: int) -> list[Fetched] | None:
        started = time.monotonic()
        while True:
            if self._group and self.assigned() != list(self._offsets):
                return None
            fetched = self._fetch(limit)
            waited = time.monotonic() - started
            if fetched != [] or waited >= timeout:
                return fetched
            # Look often just after traffic, and less often the longer it is quiet.
            time.sleep(min(0.001 + waited / 20, 0.02, timeout - waited))

    def is_behind(self) -> bool:
        extents = self._bus.extents(self._topics).items()
        return any(end > self._offsets.get(partition, end) for partition, (_, _, end) in extents)

    def mirror(self, mirrors: Mapping[Partition, Mirror]) -> None:
        with suppress(UnavailableError):
            self._bus.mirror(mirrors)
            if time.monotonic() >= self._next_prune and not self._bus.prune(time.time()):
                self._next_prune = time.monotonic() + PRUNE_INTERVAL

    def close(self) -> None:
        if self._group:
            self._group.leave()

    def _fetch(self, limit: int) -> list[Fetched] | None:
        fetched = []
        share = max(1, limit // max(1, len(self._offsets)))
        for partition, offset in list(self._offsets.items()):
            if limit and (records := self._bus.fetch(partition.topic, offset, share)):
                if records[0].offset != offset:
                    return None
                limit -= len(records)
                self._offsets[partition] = offset + len(records)
                fetched.append(Fetched(partition, records, offset + len(records)))
        return fetched
