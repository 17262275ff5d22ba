"""`tagloop up` as a supervisor sees it, and under more connections than it has files for."""

import socket
import sys
from contextlib import ExitStack

import requests

from tagloop.settings import Settings
from testbed.ports import free_port, is_listening
from testbed.waiting import wait_for

WITH_FEW_FILES = ("sh", "-c", 'ulimit -n 256 && exec "$0" -m tagloop_cli "$@"', sys.executable)


def test_up_serves_beside_silent_clients_and_is_not_ready_in_an_outage(
    tagloop, start_redis, tmp_path
):
    redis, port, metrics_port = start_redis("--appendonly", "yes"), free_port(), free_port()
    settings = Settings(data=tmp_path, redis=redis.url, port=port, metrics_port=metrics_port)
    up = tagloop.start("up", settings=settings, command=WITH_FEW_FILES)

    def get(path, port=port):
        return requests.get(f"http://127.0.0.1:{port}{path}")

    wait_for(lambda: is_listening(port) and get("/readyz").ok, "the start")
    metrics = get("/metrics", metrics_port).text
    for series in ('gaps_total{reason="tail lost"}', 'rejections_total{reason="title"}'):
        assert f"tagloop_{series} 0.0" in metrics

    with ExitStack() as stack:
        for number in range(600):
            address = ("127.0.0.1", (port, metrics_port)[number % 2])
            client = stack.enter_context(socket.create_connection(address))
            client.sendall(b"POST /v1/questions HTTP/1.1\r\n" * (number % 3 == 0))
        question = {"id": 1, "title": "Is anyone there?"}
        assert requests.post(f"http://127.0.0.1:{port}/v1/questions", json=question).ok
        wait_for(lambda: get("/v1/events?topic=predictions").json()["events"], "the prediction")
    assert "Too many open files" not in up.log()

    redis.kill()
    wait_for(lambda: {"worker", "trainer"} <= set(get("/readyz").json()["waiting"]), "the outage")
    assert (get("/readyz").status_code, get("/healthz").status_code) == (503, 200)
    redis.start()
    wait_for(lambda: get("/readyz", metrics_port).ok, "the recovery")
    assert up.stop() == 0
