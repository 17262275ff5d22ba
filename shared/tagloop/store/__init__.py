"""Where ledgers, logs and model versions live: Redis, or SQLite when there is no server."""

from tagloop.errors import InputError
from tagloop.settings import Settings
from tagloop.store.port import LAST, SHARED, Store, Table, Transaction

__all__ = ["FORMAT", "LAST", "SHARED", "Store", "Table", "Transaction", "open_store"]

FORMAT = 2  # It only adds to format 1, so an older store is read as it is.
META = Table(SHARED, "meta")


def open_store(settings: Settings, *, scratch: bool = False) -> Store:
    """Connect to the configured store, and refuse one that tagloop cannot safely use.

    An embedded store that is `scratch` neither waits for the disk nor overwrites what it removes.
    """
    store: Store
    if settings.redis:
        from tagloop.store.redis import RedisStore

        store = RedisStore(settings.redis.get_secret_value(), settings.topic_prefix)
    else:
        from tagloop.store.sqlite import SqliteStore

        store = SqliteStore(settings.data / "store.sqlite", scratch=scratch)
    (stored,) = store.get(META, ["format"])
    if stored is not None and int(stored) > FORMAT:
        store.close()
        raise InputError(
            f"the store has format {int(stored)}, but this tagloop reads format {FORMAT}: "
            "upgrade tagloop"
        )
    return store
