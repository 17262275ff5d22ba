"""Faults of Redis. Each waits for proof that it struck."""

import shutil

from system.faults.proxy import LOSE_REPLY


def restart_redis(cluster):
    cluster.send()
    with cluster.outage("Redis at"):
        cluster.redis.kill()
        cluster.send()
    cluster.redis.start()


def restore_redis_from_an_older_copy(cluster):
    redis, copy = cluster.redis, cluster.folder / "copy.rdb"
    cluster.drain()  # a gap that came before is in the copy
    cluster.send()
    redis.client.set("age", "older")
    redis.client.save()
    redis.client.set("age", "newer")
    shutil.move(redis.folder / "dump.rdb", copy)
    cluster.send()
    cluster.settle()
    redis.kill()
    shutil.rmtree(redis.folder / "appendonlydir")
    shutil.move(copy, redis.folder / "appendonly.aof")  # the form in which Redis reads a snapshot
    redis.start()
    assert redis.client.get("age") == b"older"


def redis_runs_out_of_memory(cluster):
    client = cluster.redis.client
    with cluster.outage("out of memory"):
        client.config_set("maxmemory", client.info("memory")["used_memory"] // 2)
        cluster.send()
    client.config_set("maxmemory", 0)


def lost_replies(name, table):
    """The client's own resend may get through, or lose its reply as well."""

    def fault(cluster):
        proxy, losses = cluster.redis_proxy, cluster.random.randint(3, 6)
        proxy.misbehave(
            LOSE_REPLY,
            lambda data: proxy.hits < losses and b"EVALSHA" in data[:40] and table in data[:2000],
        )
        cluster.send_until(lambda: proxy.hits >= losses, "the losses")
        proxy.behave()

    fault.__name__ = name
    return fault


def _promote_a_replica(cluster):
    """Return the old primary, to which the roles are still connected."""
    old, new = cluster.redis, cluster.start_redis().follow(cluster.redis)
    cluster.send()
    new.client.replicaof("NO", "ONE")
    cluster.point_at(new)
    return old


def _retire(cluster, old):
    cluster.send()
    cluster.drain()  # as the new primary sees it
    old.kill()
    shutil.rmtree(old.folder)


def failover_demotes_the_old_primary(cluster):
    old = _promote_a_replica(cluster)
    old.client.replicaof("127.0.0.1", cluster.redis.port)
    _retire(cluster, old)


def failover_leaves_the_old_primary_writable(cluster):
    """What the workers commit there meanwhile is lost, and they must read it again."""
    _retire(cluster, _promote_a_replica(cluster))


def failover_after_a_crash(cluster):
    old = _promote_a_replica(cluster)
    old.kill()
    _retire(cluster, old)


def an_evicting_policy_is_set(cluster):
    with cluster.outage("eviction policy"):
        cluster.redis.client.config_set("maxmemory-policy", "allkeys-lru")
        cluster.send()
    cluster.redis.client.config_set("maxmemory-policy", "noeviction")


def flush_redis(cluster):
    """The bus gives back the latest events, and backups the rest, as the docs describe."""
    cluster.send()
    cluster.settle()
    backups = {site: cluster.back_up(site) for site in cluster.traffic.sites}
    cluster.send()
    cluster.drain()
    cluster.collect()
    with cluster.outage("THE STORE WAS LOST"):
        cluster.redis.client.flushall()
    cluster.drain()
    assert [each for each in cluster.collect() if each["model"] is None] == []
    assert cluster.status()["store_lost_at"]
    for site, backup in backups.items():
        cluster.run("restore", backup, "--site", site, "--yes")
    cluster.run("pair")
    assert not cluster.status()["store_lost_at"]


FAULTS = {
    restart_redis: 3,
    restore_redis_from_an_older_copy: 2,
    redis_runs_out_of_memory: 10,
    lost_replies("redis_loses_replies_to_workers", b":offsets"): 12,
    lost_replies("redis_loses_replies_to_trainers", b":model-parts"): 8,
    failover_demotes_the_old_primary: 3,
    failover_leaves_the_old_primary_writable: 1,
    failover_after_a_crash: 3,
    an_evicting_policy_is_set: 8,
    flush_redis: 1,
}
