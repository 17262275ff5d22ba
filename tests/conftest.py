"""Fixtures for real servers and real questions. With `CI=true`, a skipped test fails."""

import logging
import os
import shutil
import signal
import uuid
from types import SimpleNamespace

import pytest

from support.generated import write_corpora
from support.paths import SHARED_DATA
from tagloop.settings import Settings
from tagloop.store import open_store
from testbed import kafka_server
from testbed.processes import Tagloop
from testbed.redis_server import RedisServer

# A background job ignores Ctrl-C, and so would the commands that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

OWN_BROKERS = {"brokers", "cluster", "secured"}  # fixtures
MARKER_BY_FIXTURE = {
    "chromium": "browser",
    "kafka": "kafka",
    "needs_kafka": "kafka",
    "needs_redis": "redis",
    "shared_data": "corpora",
    "tagloop": "process",
}


def fail_if_skipped_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]} (with CI=true, a skip fails)"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


def markers_of(item):
    """A test's markers follow from its folder, its fixtures and their parameters."""
    names = set(getattr(item, "fixturenames", ()))
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("settings") == "production":
        names |= {"kafka", "needs_redis"}
    if parameters.get("store_settings") == "redis":
        names.add("needs_redis")
    markers = {MARKER_BY_FIXTURE[name] for name in names & MARKER_BY_FIXTURE.keys()}
    return markers | {item.path.parent.name} & {"system", "accuracy"}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        for marker in markers_of(item):
            item.add_marker(marker)
    # Tests with a broker of their own go first, so that the shared one does not run beside it.
    items.sort(key=lambda item: not OWN_BROKERS & set(getattr(item, "fixturenames", ())))


@pytest.fixture(autouse=True)
def log_levels():
    """A command that runs in this process sets log levels, which must not reach the next test."""
    yield
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("tagloop") and "." not in name:
            logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no real questions in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def corpus(shared_data):
    return lambda name, split: shared_data / "corpora" / name / f"{split}.jsonl.gz"


@pytest.fixture(scope="session")
def any_corpora(tmp_path_factory):
    """A folder of the real corpora, or of generated ones with the same names if they are absent."""
    real = SHARED_DATA / "corpora"
    return real if real.is_dir() else write_corpora(tmp_path_factory.mktemp("corpora"))


@pytest.fixture(scope="session")
def chromium():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    return next(found, None) or pytest.skip("no chromium on PATH")


@pytest.fixture(scope="session")
def needs_redis():
    if not shutil.which("redis-server"):
        pytest.skip("no redis-server on PATH")


@pytest.fixture(scope="session")
def needs_kafka():
    if reason := kafka_server.why_unavailable():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def redis_server(needs_redis, tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis")).start()
    yield server
    server.kill()


@pytest.fixture
def start_redis(needs_redis, tmp_path):
    """Starts servers that the test may harm. `kind` is RedisServer or RedisSentinel."""
    servers = []

    def start(*options, kind=RedisServer):
        servers.append(kind(tmp_path / f"redis-{len(servers)}", *options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def redis_url(redis_server):
    redis_server.client.flushall()
    return redis_server.url


@pytest.fixture(scope="session")
def kafka(request, tmp_path_factory):
    """One broker for all tests. `TEST_KAFKA=host:port` names one that already runs."""
    if address := os.environ.get("TEST_KAFKA"):
        yield SimpleNamespace(address=address)
        return
    request.getfixturevalue("needs_kafka")
    server = kafka_server.KafkaServer(tmp_path_factory.mktemp("kafka")).start()
    yield server
    server.kill()


@pytest.fixture
def embedded_settings(tmp_path):
    return Settings(data=tmp_path / "data")


@pytest.fixture
def production_settings(kafka, redis_url, tmp_path):
    return Settings(
        kafka=kafka.address,
        redis=redis_url,
        data=tmp_path / "unused",
        topic_prefix=f"test-{uuid.uuid4().hex[:8]}",
        partitions=3,
    )


@pytest.fixture(params=["embedded", "production"])
def settings(request):
    return request.getfixturevalue(f"{request.param}_settings")


@pytest.fixture
def tagloop(tmp_path):
    runner = Tagloop(tmp_path)
    yield runner
    runner.close()
    runner.print_logs()  # which pytest shows if the test failed


@pytest.fixture(params=["sqlite", "redis"])
def store_settings(request, tmp_path):
    redis = request.getfixturevalue("redis_url") if request.param == "redis" else None
    return Settings(data=tmp_path / "data", redis=redis)


@pytest.fixture
def store(store_settings):
    store = open_store(store_settings)
    yield store
    store.close()
