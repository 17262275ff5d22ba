"""Write a small store in the current format, for both adapters. Needs `redis-server`.

Run it once for each new format: the point of an old fixture is that it stays as it was.
"""

import gzip
import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2]))

from support.changes import change_of
from support.stepped import SteppedLoop
from tagloop.ledger import Ledger, import_stamp
from tagloop.registry.stored_rules import change_rules
from tagloop.settings import Settings
from tagloop.store import FORMAT, open_store
from testbed.redis_server import RedisServer

FOLDER = Path(__file__).parent / "fixtures"
SITE = "café:1"


def fill(settings, folder):
    def event(id, **fields):
        return {"site": SITE, "id": id, "at": 1_700_000_000, **fields}

    with closing(open_store(settings)) as store, closing(SteppedLoop(store, folder)) as loop:
        body = "<p>I am trying to bake a loaf, but the dough is flat.</p>"
        loop.ask(event(1, title="Why is my bread flat?", body=body), event(2, title="Unanswered"))
        loop.confirm(
            event(1, tags=["loaf"]),
            event(3, tags=["waiting"]),
            event(4, deleted=True),
        )
        imported = change_of("5", import_stamp(None, 1, 0), "How to steep 緑茶?", "", ("tea",))
        Ledger(store, SITE).apply([imported])
        change_rules(store, SITE, lambda rules: rules.add_synonym("loaf", "bread"))
        loop.fold()
        loop.confirm(event(6, title="Searing a steak", tags=["steak"]))  # left in the log


def dump_redis(client):
    """The commands that recreate the keys, with bytes as Latin-1. Any Redis version reads them."""
    for key in sorted(client.keys("tagloop:*:*")):
        match client.type(key):
            case b"hash":
                commands = [(b"HSET", key, *item) for item in sorted(client.hgetall(key).items())]
            case b"zset":
                ranks = client.zrange(key, 0, -1, withscores=True, score_cast_func=bytes)
                commands = [(b"ZADD", key, score, member) for member, score in ranks]
            case _:
                commands = [(b"SADD", key, *sorted(client.smembers(key)))]
        yield from ([part.decode("latin-1") for part in command] for command in commands)


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        fill(Settings(data=folder), folder / "first bus")
        contents = {"sqlite": (folder / "store.sqlite").read_bytes()}
        server = RedisServer(folder).start()
        try:
            fill(Settings(redis=server.url), folder / "second bus")
            contents["redis.json"] = json.dumps(list(dump_redis(server.client))).encode()
        finally:
            server.kill()
    for kind, content in contents.items():
        (FOLDER / f"format-{FORMAT}.{kind}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
