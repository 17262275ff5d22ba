"""Each kind of fault by itself, on a site of its own, and then a short seeded run of them."""

import os
import resource
from contextlib import closing

import pytest

from system.faults import role_faults
from system.faults.cluster import running_cluster
from system.faults.deployment import Deployment
from system.faults.kafka_faults import is_a_send
from system.faults.proxy import REFUSE
from system.faults.run import FAULTS, run
from system.faults.traffic import Traffic, read_questions
from testbed.redis_server import RedisServer


@pytest.fixture(scope="module")
def questions(any_corpora):
    return read_questions(any_corpora / "cooking" / "test.jsonl.gz")[:800]


@pytest.fixture(scope="module")
def cluster(needs_kafka, needs_redis, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def embedded(embedded_settings, tmp_path, questions):
    settings = embedded_settings.model_copy(update={"lease": 1.5})
    with closing(Deployment(tmp_path, settings)) as deployment:
        deployment.use(Traffic({"embedded": questions}, seed=1))
        deployment.start("up")
        deployment.wait_until_ready()
        yield deployment


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_nothing_is_lost_or_counted_twice(cluster, questions, fault):
    cluster.use(Traffic({fault.__name__: questions}, seed=fault.__name__))
    cluster.wait_until_ready()
    cluster.send()
    fault(cluster)
    cluster.send(cluster.traffic.rest())
    assert cluster.problems() == []


def test_a_backlog_stays_on_kafka_while_a_server_is_away(cluster, questions):
    cluster.use(Traffic({"backlog": questions}, seed=1))
    cluster.wait_until_ready()
    cluster.send()
    cluster.settle()
    before = cluster.resident_megabytes()
    cluster.kafka_proxy.misbehave(REFUSE, is_a_send)
    with cluster.outage("Kafka at"):
        event = {"site": "backlog", "title": "Is it big?", "ignored": "x" * 500_000}
        cluster.send([("questions", event | {"id": f"big-{n}", "at": n}) for n in range(400)])
    with cluster.outage("Redis at"):
        cluster.redis.kill()
        cluster.kafka_proxy.behave()
    growth = [now - before[role] for role, now in cluster.resident_megabytes().items()]
    cluster.redis.start()
    assert cluster.problems() == []
    assert max(growth) < 70  # of 200 MB that wait


def test_a_short_run_of_twenty_thousand_questions(cluster, any_corpora):
    problems, figures = run(cluster, any_corpora, seed=1, count=6)
    assert problems == []
    assert figures["real questions"] >= 20_000


def test_the_embedded_default_under_kill_9(embedded):
    for fault in embedded.random.sample(role_faults.KILLS, 4):
        embedded.wait_until_ready()
        fault(embedded)
    assert embedded.problems() == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_the_embedded_default_on_a_full_disk(embedded):
    """A limit on file size stands in for the disk: writes past it fail, also halfway."""
    (up,) = embedded.roles
    unlimited = resource.RLIM_INFINITY
    embedded.send()
    embedded.settle()
    room = os.path.getsize(up.log_path) + 20_000
    with embedded.outage():
        resource.prlimit(up.pid, resource.RLIMIT_FSIZE, (room, unlimited))
        embedded.send()
    assert embedded.status()["lag"] > 0
    resource.prlimit(up.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert embedded.problems() == []


def test_an_eviction_policy_that_could_drop_the_ledger_is_refused(needs_redis, tagloop, request):
    redis = RedisServer(tagloop.folder / "redis", "--maxmemory-policy", "allkeys-lru").start()
    request.addfinalizer(redis.kill)
    for role in ("worker", "trainer"):
        result = tagloop.run(role, "--redis", redis.url, check=False)
        assert result.returncode == 1 and "allkeys-lru" in result.stderr
