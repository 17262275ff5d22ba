import json
import logging
import sys
import threading

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from tagloop.errors import InputError, UnavailableError
from tagloop.roles.logs import LogFormatter, log_storage
from tagloop.roles.loop import LONGEST_DELAY, run_loop
from tagloop.roles.monitor import monitored
from tagloop.settings import Settings
from tagloop.terminal import printable
from testbed.ports import free_port
from testbed.waiting import wait_for


class RecordedWaits(threading.Event):
    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout):
        self.waits.append(timeout)


def test_a_loop_backs_off_says_so_once_and_starts_afresh_after_a_success(caplog):
    stop = RecordedWaits()
    outcomes = [False] * 10 + [True, False, True]

    def step():
        if not outcomes.pop(0):
            raise UnavailableError("no store")
        if not outcomes:
            stop.set()

    with caplog.at_level(logging.INFO, "tagloop"):
        run_loop("example", step, stop)
    assert stop.waits[0] <= 0.1 and LONGEST_DELAY / 2 <= stop.waits[9] <= LONGEST_DELAY
    assert stop.waits[10] <= 0.1
    assert caplog.messages == ["example is waiting: no store", "example has resumed"] * 2


def test_health_fails_while_a_loop_is_stuck():
    settings = Settings(metrics_port=free_port(), stuck_after=0.2)
    url = f"http://127.0.0.1:{settings.metrics_port}"
    stop, turning = threading.Event(), threading.Event()
    loop = threading.Thread(target=run_loop, args=["sticky", turning.wait, stop], daemon=True)
    with monitored(settings):
        loop.start()
        wait_for(lambda: "sticky" in requests.get(f"{url}/healthz").json()["stuck"])
        assert requests.get(f"{url}/healthz").status_code == 503
        turning.set()
        wait_for(lambda: "sticky" not in requests.get(f"{url}/healthz").json()["stuck"])
        stop.set()
        assert 'tagloop_outage{loop="sticky"} 0.0' in requests.get(f"{url}/metrics").text
        with pytest.raises(InputError, match="cannot listen"), monitored(settings):
            pass
    loop.join()


def test_readiness_fails_at_the_start_and_in_an_outage_while_health_holds(monkeypatch):
    monkeypatch.setattr("tagloop.roles.health._is_ready", {})
    monkeypatch.setattr("tagloop.roles.loop.CHECK_SECONDS", 0)
    settings = Settings(metrics_port=free_port())
    stop, is_down = threading.Event(), threading.Event()

    def check():
        if is_down.is_set():
            raise UnavailableError("no store")

    def status(path):
        return requests.get(f"http://127.0.0.1:{settings.metrics_port}/{path}").status_code

    idle = threading.Thread(target=run_loop, args=["idle", lambda: stop.wait(0.01), stop, check])
    with monitored(settings):
        assert (status("readyz"), status("healthz")) == (503, 200)
        idle.start()
        try:
            wait_for(lambda: status("readyz") == 200)
            is_down.set()
            wait_for(lambda: status("readyz") == 503)
            assert status("healthz") == 200
            is_down.clear()
            wait_for(lambda: status("readyz") == 200)
        finally:
            stop.set()
            idle.join()


@pytest.mark.parametrize("as_json", [False, True])
def test_logs_hide_secrets_and_keep_users_text_on_one_line(as_json):
    try:
        raise ValueError("wrong password hunter2")
    except ValueError:
        fields = {"msg": "site %s", "args": ("a\nb\x1b[2J hunter2",), "exc_info": sys.exc_info()}
    record = logging.makeLogRecord(fields | {"levelname": "ERROR"})
    text = LogFormatter(as_json=as_json, secrets=["hunter2"]).format(record)
    assert "hunter2" not in text and "\x1b" not in text and "wrong password ***" in text
    if as_json:
        assert json.loads(text)["message"] == "site a\nb\x1b[2J ***"
    else:
        assert text.splitlines()[0].endswith(r"error   site a\u000ab\u001b[2J ***")


@given(st.text())
def test_escaping_for_the_terminal_keeps_the_meaning_of_json(text):
    line = printable(json.dumps(text, ensure_ascii=False))
    assert json.loads(line) == text
    assert len(line.splitlines()) == 1


def test_one_server_without_the_other_gets_a_warning(caplog):
    log_storage(Settings(redis="redis://:hunter2@store/0", data="/folder"))
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert "bus: embedded in /folder; store: Redis at redis://store/0" in caplog.text
