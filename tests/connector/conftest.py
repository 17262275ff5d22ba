import shutil
from contextlib import closing

import pytest

from support.services.connected import HISTORY, Connected, add_history
from support.services.discourse import MockDiscourse
from support.services.gitea import RealGitea
from support.services.github import MockGitHub
from support.services.mock import AUTHOR, BOT, MAINTAINER
from support.stepped import SteppedLoop
from tagloop.settings import Settings
from tagloop.store import open_store
from testbed.gitea_server import GiteaServer


@pytest.fixture(scope="session")
def gitea_server():
    if not shutil.which("gitea"):
        pytest.skip("no gitea on PATH")
    server = GiteaServer().start()
    try:
        for account in (MAINTAINER, AUTHOR, BOT):
            server.add_user(account)
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="session")
def gitea_with_history(gitea_server):
    site = RealGitea(gitea_server, "shared")
    add_history(site)
    return site


@pytest.fixture
def gitea(gitea_with_history):
    """One repository serves all tests, so the issues that each has opened are deleted after it."""
    yield gitea_with_history
    for issue in gitea_with_history.repository.call("GET", "/issues?state=all"):
        if issue["number"] > HISTORY:
            gitea_with_history.delete(issue["number"])


def mock_with_history(mock):
    add_history(mock)
    yield mock
    mock.stop()


@pytest.fixture
def github():
    yield from mock_with_history(MockGitHub())


@pytest.fixture
def discourse():
    yield from mock_with_history(MockDiscourse())


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.slow), "discourse"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.slow)])
def tracker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def connect(tmp_path):
    """Call it with a site to get a connector that has yet to start."""
    made = []
    with (
        closing(open_store(Settings(data=tmp_path), scratch=True)) as store,
        closing(SteppedLoop(store, tmp_path / "bus", auto_threshold=0.8)) as loop,
    ):
        yield lambda site: made.append(Connected(site, loop)) or made[-1]
        for each in made:
            each.close()
