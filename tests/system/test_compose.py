"""The compose file's commands, variables and health checks, run natively on loopback."""

import json
import re
import subprocess
import sys

import requests
import yaml

from support.paths import ROOT
from support.services.connected import TEA, add_history
from support.services.github import MockGitHub
from testbed.ports import free_port
from testbed.redis_server import RedisServer
from testbed.waiting import wait_for

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
TOKEN = "a-token-for-the-compose-test"


def test_ports_stay_on_loopback_and_workers_can_scale():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert len(ports) == 3 and all(port.startswith("127.0.0.1:") for port in ports)
    assert not {"ports", "container_name"} & SERVICES["worker"].keys()


def test_the_services_work_together(tagloop, kafka, needs_redis, tmp_path, request):
    redis = RedisServer(tmp_path / "redis", *SERVICES["redis"]["command"][1:]).start()
    request.addfinalizer(redis.kill)
    prefix = {"TAGLOOP_TOPIC_PREFIX": f"compose-{redis.port}"}
    started = []
    github = MockGitHub()
    request.addfinalizer(github.stop)
    add_history(github)
    issue = github.open(TEA)
    for name in ("worker", "worker", "trainer", "github", "console"):
        port = str(free_port())
        text = re.sub("9100|8000", port, json.dumps(SERVICES[name]))
        for inside, here in {
            "kafka:19092": kafka.address,
            "redis://redis:6379/0": redis.url,
            "0.0.0.0": "127.0.0.1",
            "${TAGLOOP_TOKEN:-}": TOKEN,
            "${TAGLOOP_AUTO_THRESHOLD:-}": "0.8",
            "${CONNECT_GITHUB:-}": " ".join([*github.arguments[1:], "--apply", "--site", "issues"]),
            "${GITHUB_TOKEN:-}": github.token,
        }.items():
            text = text.replace(inside, here)
        service = json.loads(text)
        command = service["command"].split() if name == "github" else service["command"]
        process = tagloop.start(*command, env=service["environment"] | prefix)
        started.append((process, service["healthcheck"]["test"]))

    for process, (_, program, *check) in started:
        assert program == "python"
        wait_for(lambda process=process, check=check: is_healthy(process, check), interval=0.5)

    api = requests.Session()
    api.headers["Authorization"] = f"Bearer {TOKEN}"
    url = f"http://127.0.0.1:{port}/v1"
    question = {"id": 1, "title": "Why did my bread collapse?"}
    api.post(f"{url}/confirmations", json=question | {"tags": ["bread"]}).raise_for_status()
    wait_for(lambda: api.post(f"{url}/suggest", json=question).json().get("tags") == ["bread"])
    wait_for(lambda: github.tags(issue) == {"tea"})
    assert [process.stop() for process, _ in started] == [0] * 5


def is_healthy(process, check):
    assert process.is_running(), process.log()
    return subprocess.run([sys.executable, *check], capture_output=True).returncode == 0
