"""What each adapter does about the ways in which its own backend can fail or leak."""

import gzip
import itertools
import json
import secrets
from contextlib import closing

import pytest
import redis

from support.changes import change_of
from tagloop.errors import InputError, UnavailableError
from tagloop.ledger import Ledger, register_site
from tagloop.settings import Settings
from tagloop.store import FORMAT, LAST, META, Table, Transaction, open_store
from testbed.ports import free_port
from testbed.redis_server import RedisServer

FRUIT = Table("shop", "fruit")


@pytest.fixture
def own_redis(needs_redis, tmp_path):
    server = RedisServer(tmp_path / "redis").start()
    yield server
    server.kill()


def test_a_commit_that_is_sent_again_after_a_lost_reply_applies_once(redis_url, monkeypatch):
    store = open_store(Settings(redis=redis_url))
    store.commit(Transaction())  # loads the script
    read_response = redis.connection.Connection.read_response

    def lose(connection, *arguments, **options):
        monkeypatch.undo()
        assert read_response(connection, *arguments, **options) == 1
        raise redis.ConnectionError("reset")

    transaction = Transaction()
    transaction.expect(FRUIT, {LAST: None})
    transaction.append(FRUIT, b"fig")
    monkeypatch.setattr(redis.connection.Connection, "read_response", lose)
    assert store.commit(transaction)
    assert redis.connection.Connection.read_response is read_response
    assert store.get(FRUIT, [LAST]) == [b"1"]


def test_a_full_redis_refuses_a_commit_whole_and_can_still_be_freed(own_redis):
    store = open_store(Settings(redis=own_redis.url))
    own_redis.client.config_set("maxmemory", own_redis.client.info()["used_memory"] + 3_000_000)
    with pytest.raises(UnavailableError, match="out of memory"):
        for number in range(100):
            transaction = Transaction()
            transaction.remove(FRUIT, [f"turn {number - 1}"])
            transaction.put(FRUIT, {f"turn {number}": b"1", str(number): bytes(200_000)})
            transaction.add(FRUIT, "commits", 1)
            store.commit(transaction)
    keys = ["commits", f"turn {number - 1}", f"turn {number}"]
    assert store.get(FRUIT, keys) == [b"%d" % number, b"1", None]
    own_redis.client.config_set("maxmemory", 2_000_000)
    freeing = Transaction()
    freeing.remove(FRUIT, map(str, range(number)))
    assert store.commit(freeing)
    assert store.commit(transaction)


def test_the_store_goes_on_after_redis_restarts(own_redis):
    store = open_store(Settings(redis=own_redis.url))
    assert store.commit(Transaction())
    own_redis.kill()
    with pytest.raises(UnavailableError):
        store.commit(Transaction())
    own_redis.start()
    assert store.commit(Transaction())


def test_an_eviction_policy_that_could_drop_the_ledger_is_refused(own_redis):
    own_redis.client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(InputError, match="allkeys-lru"):
        open_store(Settings(redis=own_redis.url))


def test_errors_name_the_server_but_not_the_password(own_redis):
    own_redis.client.config_set("requirepass", "right")
    for port, error in ((own_redis.port, InputError), (free_port(), UnavailableError)):
        with pytest.raises(error, match=f"127.0.0.1:{port}") as raised:
            open_store(Settings(redis=f"redis://:hunter2@127.0.0.1:{port}"))
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("option", ["pasword=hunter2", "socket_timeout=soon", "protocol=7"])
def test_a_bad_option_in_the_url_is_named_as_the_cause(redis_url, option):
    with pytest.raises(InputError, match="unknown or a bad option"):
        open_store(Settings(redis=f"{redis_url}?{option}"))


@pytest.mark.parametrize("option", ["decode_responses=true", "protocol=3"])
def test_a_url_made_for_another_program_still_gives_bytes(redis_url, option):
    with closing(open_store(Settings(redis=f"{redis_url}?{option}"))) as store:
        transaction = Transaction()
        transaction.put(FRUIT, {"apple": b"\xff"})
        assert store.commit(transaction)
        assert list(store.scan(FRUIT)) == [{"apple": b"\xff"}]


def test_a_newer_format_is_refused(store, store_settings):
    register_site(store, "cooking", 1)
    assert store.get(META, ["format"]) == [b"%d" % FORMAT]
    transaction = Transaction()
    transaction.add(META, "format", 1)
    store.commit(transaction)
    with pytest.raises(InputError, match=f"format {FORMAT + 1}.*upgrade"):
        open_store(store_settings)


def test_a_file_that_is_no_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "store.sqlite").write_text("my notes\n" * 100)
    with pytest.raises(InputError, match=r"store\.sqlite.*not a database"):
        open_store(Settings(data=tmp_path))
    assert (tmp_path / "store.sqlite").read_text() == "my notes\n" * 100


def test_deleted_text_leaves_the_sqlite_files(tmp_path):
    with closing(open_store(Settings(data=tmp_path))) as store:
        register_site(store, "cooking", 1)
        ledger = Ledger(store, "cooking")
        ledger.apply([change_of("1", (1, 0, 0, 0, 0), secrets.token_hex(300), "", ("x",))])
        trace = ledger.get(["1"])[0].text[100:140]

        def is_on_disk():
            store.scrub()
            return any(trace in path.read_bytes() for path in tmp_path.iterdir())

        ledger.apply([change_of("1", (2, 0, 0, 1, 0), deleted=True)])
        assert is_on_disk()  # the trainer has yet to take it out of the counts
        ledger.log.trim(ledger.log.head())
        assert not is_on_disk()


def test_the_ledger_in_redis_is_smaller_than_its_text(redis_server, redis_url, corpus):
    with gzip.open(corpus("cooking", "train")) as lines:
        rows = [json.loads(line) for line in itertools.islice(lines, 8000)]
    store = open_store(Settings(redis=redis_url))
    register_site(store, "cooking", 1)
    ledger = Ledger(store, "cooking")
    # The costlier case: text and tags from two live events, far into their topics.
    asked, confirmed = (2**51, 2**41, 3, 2**24, 0), (2**51 + 1, 2**41, 3, 2**24, 1)
    ledger.apply([change_of(str(row["id"]), asked, row["title"], row["body"]) for row in rows])
    ledger.apply([change_of(str(row["id"]), confirmed, tags=tuple(row["tags"])) for row in rows])
    used = redis_server.client.memory_usage("tagloop:cooking:questions", samples=0)
    ratio = used / sum(len((row["title"] + row["body"]).encode()) for row in rows)
    print(f"ledger / text: {ratio:.3f}")
    assert ratio <= 0.9
