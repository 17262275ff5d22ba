"""Real failovers, and servers that tagloop cannot use as they are set up."""

from contextlib import closing

import pytest

from system.faults.proxy import Proxy
from tagloop.errors import RefusedError, UnavailableError
from tagloop.settings import Settings
from tagloop.store import Table, Transaction, open_store, redis_connection
from testbed.ports import free_port
from testbed.redis_server import RedisSentinel
from testbed.waiting import wait_for

FRUIT = Table("shop", "fruit")


def put(store, key):
    """Whether a commit of every kind of write went through."""
    transaction = Transaction()
    transaction.drop("gone")
    transaction.put(FRUIT, {key: b"1"})
    transaction.rank(Table("shop", "order"), {key: 1})
    transaction.append(Table("shop", "log"), b"1")
    try:
        return store.commit(transaction)
    except UnavailableError:
        return False


def has(server, key):
    return server.client.hexists("tagloop:shop:fruit", key)


@pytest.mark.parametrize("old_primary", ["is demoted", "still takes writes"])
def test_the_store_follows_its_address_to_a_new_primary(start_redis, monkeypatch, old_primary):
    seconds = 1000 if old_primary == "is demoted" else 0.2
    monkeypatch.setattr(redis_connection, "RECONNECT_SECONDS", seconds)
    old = start_redis()
    new = start_redis().follow(old)
    with closing(Proxy(old.port)) as address:
        store = open_store(Settings(redis=f"redis://127.0.0.1:{address.port}"))
        assert put(store, "before")
        wait_for(lambda: has(new, "before"))
        new.client.replicaof("NO", "ONE")
        if old_primary == "is demoted":
            old.follow(new)
            with pytest.raises(UnavailableError, match="read-only replica"):
                store.check()
        address.target_port = new.port
        wait_for(lambda: put(store, "after") and has(new, "after"), timeout=30)


@pytest.mark.parametrize("how", ["crash", "on purpose"])
def test_the_store_follows_sentinel(start_redis, how):
    old = start_redis()
    new = start_redis().follow(old)
    for server in (old, new):
        server.client.acl_setuser(
            "app", True, passwords=["+p@ss"], categories=["+@all"], keys=["*"]
        )
    sentinel = start_redis(old, kind=RedisSentinel)
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"  # the first is down
    settings = Settings(redis=f"redis+sentinel://app:p%40ss@{hosts}/tags/0")
    assert settings.redis_address == f"redis+sentinel://{hosts}/tags/0"
    store = open_store(settings)
    assert put(store, "before")
    wait_for(lambda: has(new, "before"))
    wait_for(
        lambda: (
            [each["master-link-status"] for each in sentinel.client.sentinel_slaves("tags")]
            == ["ok"]
        )
    )
    old.kill() if how == "crash" else sentinel.client.sentinel_failover("tags")
    wait_for(lambda: new.client.info()["role"] == "master", "the promotion")
    wait_for(lambda: put(store, "after") and has(new, "after"), "a commit")
    assert store.get(FRUIT, ["before"]) == [b"1"]


def limited(server, *rules):
    server.client.execute_command("ACL SETUSER app on >secret ~tagloop:* +@all", *rules)
    return open_store(Settings(redis=server.url.replace("//", "//app:secret@")))


def test_a_user_without_dangerous_commands_works_and_is_told_what_goes_unchecked(
    start_redis, caplog
):
    store = limited(start_redis(), "-@dangerous")
    store.check()
    assert (
        put(store, "fig") and store.now() and store.sizes({FRUIT: ["fig", "no"]}) == {FRUIT: [1, 0]}
    )
    assert "denies INFO" in caplog.text


@pytest.mark.parametrize("denied", ["-zadd", "-@scripting"])
def test_a_denied_command_is_no_outage_and_leaves_no_half_commit(start_redis, denied):
    server = start_redis()
    with pytest.raises(RefusedError, match=r"ZADD|evalsha"):
        put(limited(server, denied), "fig")
    assert server.client.keys() == []


@pytest.mark.parametrize("has_slots", [False, True])
def test_a_cluster_is_refused(start_redis, has_slots):
    server = start_redis("--cluster-enabled", "yes", "--cluster-port", free_port())
    if has_slots:
        server.client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
    with pytest.raises(RefusedError, match="is a Redis Cluster"):
        open_store(Settings(redis=server.url))


def test_an_evicting_policy_that_is_set_later_is_waited_out(start_redis):
    server = start_redis()
    store = open_store(Settings(redis=server.url))
    server.client.config_set("maxmemory-policy", "allkeys-lfu")
    with pytest.raises(UnavailableError, match="allkeys-lfu"):
        store.check()
    server.client.config_set("maxmemory-policy", "noeviction")
    store.check()


@pytest.mark.parametrize("options", [(), ("--appendonly", "yes"), ("--save", "60 1")])
def test_only_a_server_without_persistence_gets_a_warning_and_only_one(
    start_redis, caplog, options
):
    store = open_store(Settings(redis=start_redis(*options).url))
    store.check()
    store.check()
    assert caplog.text.count("no persistence") == len(caplog.records) == (not options)
