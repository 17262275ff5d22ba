import socket

import pytest

from tagloop.errors import InputError
from tagloop.settings import Settings
from tagloop_console.server import listen
from testbed.ports import free_port, is_listening
from testbed.waiting import wait_for

TOKEN = "open-sesame"
CONFIRMATION = {"id": 1, "title": "Hello", "tags": ["greeting"]}


@pytest.mark.parametrize("token", [None, ""])
def test_a_public_address_needs_a_token(token, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(InputError, match="without a token"):
        listen(Settings(host="0.0.0.0", token=token))


def test_with_a_token_everything_but_health_needs_it(start_console):
    console = start_console(token=TOKEN)
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    described = console.get("/openapi.json", headers=bearer).json()["paths"]
    for path in {*described, "/", "/page/main.js", "/openapi.json", "/healthz/"} - {
        "/healthz",
        "/readyz",
    }:
        assert console.get(path).status_code == console.post(path).status_code == 401, path
    assert console.get("/healthz").status_code == 200
    assert console.get("/", auth=("anyone", TOKEN)).status_code == 200
    for wrong in ["Bearer", "Bearer open", "Bearer é", "Basic %%%", "Basic a", TOKEN]:
        assert console.get("/", headers={"Authorization": wrong}).status_code == 401


def test_another_origin_can_neither_confirm_nor_read(start_console):
    console = start_console()
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Host": "["},
    ]:
        sent = console.post("/v1/confirmations", json=CONFIRMATION, headers=headers)
        read = console.get("/v1/review", headers=headers)
        assert (sent.status_code, read.status_code) == (403, 403), headers
    assert console.events("confirmations") == []

    own = {"Origin": console.url, "Sec-Fetch-Site": "same-origin"}
    assert console.post("/v1/confirmations", json=CONFIRMATION, headers=own).status_code == 202
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert console.get("/", headers=link).status_code == 200


def test_a_proxy_may_keep_or_rewrite_the_host(start_console):
    console = start_console(allowed_hosts=["tags.example"])
    for host in [{"Host": "tags.example"}, {}]:
        headers = {"Origin": "https://tags.example", **host}
        assert console.get("/v1/sites", headers=headers).status_code == 200


def test_every_answer_has_one_strict_policy(start_console):
    console = start_console()
    for path in ["/", "/", "/missing", "/v1/sites"]:
        policy = console.get(path).headers["Content-Security-Policy"]
        assert policy.count("default-src 'none'") == 1
        assert "unsafe" not in policy


def test_the_command_serves_until_sigterm_and_names_a_taken_port(tagloop, embedded_settings):
    port = free_port()
    first = tagloop.start("console", "--port", port, settings=embedded_settings)
    wait_for(lambda: is_listening(port) and "console at" in first.log())
    second = tagloop.run("console", "--port", port, settings=embedded_settings, check=False)
    assert second.returncode
    assert f"cannot listen on 127.0.0.1:{port}" in second.stderr
    assert "Traceback" not in second.stderr
    assert first.stop() == 0
