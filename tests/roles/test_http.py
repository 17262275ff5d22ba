"""Clients that are silent, slow or many."""

import asyncio
import socket
import time
from contextlib import ExitStack, suppress

import pytest
import requests

from tagloop.roles import http

GRACE = 0.3


async def app(scope, receive, send):
    while (message := await receive()).get("more_body"):
        pass
    if message["type"] == "http.request":
        await asyncio.sleep(3 * GRACE if scope["path"] == "/slow" else 0)
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"done"})


@pytest.fixture
def port():
    with http.listen_on("127.0.0.1", 0) as listener, http.serving(app, listener, limit=8):
        yield listener.getsockname()[1]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(http, "GRACE_SECONDS", GRACE)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def wait_until_closed(client):
    """The socket's timeout fails the test if the server keeps the connection."""
    with suppress(ConnectionResetError):
        while client.recv(4096):
            pass


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET / HTTP/1.1\r\nHost: x\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 100\r\n\r\nhalf",
        b"GET / HTTP/1.1\r\n\r\nGET /next HT",
    ],
    ids=["nothing", "half a head", "half a body", "half a second request"],
)
def test_an_unfinished_request_is_closed(impatient, port, sent):
    with connect(port) as client:
        client.sendall(sent)
        wait_until_closed(client)


def test_a_trickle_of_bytes_keeps_no_connection_open(impatient, port):
    with connect(port) as client, pytest.raises(ConnectionError):
        client.sendall(b"GET / HTTP/1.1\r\nLong: ")
        for _ in range(1000):
            client.sendall(b"x")
            time.sleep(GRACE / 10)


def test_a_slow_answer_and_a_large_slow_upload_are_not_cut_off(impatient, port):
    def upload():
        for _ in range(3):
            yield bytes(1_000_000)
            time.sleep(GRACE)

    assert requests.post(f"http://127.0.0.1:{port}/slow", upload()).text == "done"


def test_silent_clients_make_room_for_one_that_asks(port, monkeypatch):
    monkeypatch.setattr(http, "GRACE_SECONDS", 1000)
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(port)) for _ in range(30)]
        assert requests.get(f"http://127.0.0.1:{port}/").text == "done"
        for client in silent[:20]:
            wait_until_closed(client)
