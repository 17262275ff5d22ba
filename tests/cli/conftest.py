import json
import os

import pytest
from click.testing import CliRunner

from support.training_site import made_up
from tagloop_cli.main import tagloop as main
from testbed.processes import environment


@pytest.fixture
def run(store_settings, monkeypatch, tmp_path):
    """A command in this process, which has the kernels loaded already."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tagloop.roles.logs.configure_logs", lambda _: None)
    for name in [name for name in os.environ if name.startswith("TAGLOOP_")]:
        monkeypatch.delenv(name)

    def run(*arguments, input=None):
        runner = CliRunner(env=environment(store_settings), catch_exceptions=False)
        return runner.invoke(main, list(map(str, arguments)), input=input, standalone_mode=False)

    return run


@pytest.fixture
def history(tmp_path):
    path = tmp_path / "history.jsonl"
    rows = [{"id": number, **question.given()} for number, question in enumerate(made_up(60))]
    path.write_text("".join(f"{json.dumps(row)}\n" for row in [*rows, {"title": "No tags"}]))
    return path
