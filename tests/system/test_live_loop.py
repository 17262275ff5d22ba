"""Real processes, end to end."""

import gzip
import json
import time
import urllib.request
from contextlib import closing

import pytest

from tagloop.bus import TopicReader, open_bus
from tagloop.ledger import Ledger
from tagloop.metrics import f1
from tagloop.settings import Settings
from tagloop.status import read_status
from tagloop.store import open_store
from testbed.ports import free_port
from testbed.redis_server import RedisServer
from testbed.waiting import wait_for

KOMBUCHA = [
    "Why is my kombucha scoby turning brown?",
    "How long should kombucha ferment with a new scoby?",
    "Can I brew kombucha without a scoby?",
    "Is mould on a kombucha scoby dangerous?",
    "Second fermentation makes my kombucha flat",
]


class Client:
    """A site's side of the bus."""

    def __init__(self, settings, site):
        self.settings, self.site = settings, site
        self.bus, self.store = open_bus(settings), open_store(settings)
        self.reader = TopicReader(self.bus, settings.topics.predictions)
        self.predictions = []

    def send(self, topic, events):
        messages = [
            (f"{self.site}:{e['id']}".encode(), json.dumps({"site": self.site, **e}).encode())
            for e in events
        ]
        self.bus.publish({self.settings.topics.resolve(topic): messages})

    def ask(self, events):
        """The predictions that come until each of the questions has one."""
        start, wanted = len(self.predictions), {str(event["id"]) for event in events}
        self.send("questions", events)

        def all_answered():
            self.predictions += [json.loads(record.value) for record in self.reader.read(0.2)]
            return wanted <= {event["id"] for event in self.predictions[start:]}

        wait_for(all_answered, "predictions", timeout=180)
        return self.predictions[start:]

    def status(self):
        return read_status(self.settings, self.store, self.bus)

    def learn_a_new_tag(self):
        self.send(
            "confirmations",
            [{"id": f"k{n}", "title": t, "tags": ["booch"]} for n, t in enumerate(KOMBUCHA)],
        )
        similar = [{"id": "similar", "title": "My kombucha scoby sank, will it still ferment?"}]
        wait_for(lambda: "booch" in self.ask(similar)[-1]["tags"], "the new tag")

    def close(self):
        for resource in (self.reader, self.bus, self.store):
            resource.close()


def test_two_workers_and_a_trainer_match_evaluate_and_learn_a_new_tag(
    production_settings, tagloop, any_corpora
):
    settings = production_settings
    train, test = (any_corpora / "cooking" / f"{split}.jsonl.gz" for split in ("train", "test"))
    tagloop.run("import", train, "--site", "cooking", settings=settings)
    ports = [free_port(), free_port()]
    roles = [tagloop.start("worker", "--metrics-port", port, settings=settings) for port in ports]
    roles.append(tagloop.start("trainer", settings=settings))
    offline = json.loads(tagloop.run("evaluate", train, test, "--json").stdout)["f1"]
    with gzip.open(test) as lines:
        rows = [json.loads(line) for line in lines]

    def metric(port, name):
        try:
            page = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        except OSError:
            return 0
        return sum(float(line.split()[-1]) for line in page.splitlines() if line.startswith(name))

    wait_for(
        lambda: [metric(port, "tagloop_partitions ") for port in ports] in ([2, 4], [3, 3], [4, 2]),
        "the workers to share the partitions",
    )
    with closing(Client(settings, "cooking")) as client:
        answers = client.ask([{key: row[key] for key in ("id", "title", "body")} for row in rows])
        assert sorted(event["id"] for event in answers) == sorted(str(row["id"]) for row in rows)
        chosen = {event["id"]: event["tags"] for event in answers}
        live = sum(f1(chosen[str(row["id"])], row["tags"]) for row in rows) / len(rows)
        print(f"F1 live {live:.4f}, evaluate {offline:.4f}")
        assert live == pytest.approx(offline, abs=0.005)
        assert all(metric(port, "tagloop_questions_total") for port in ports)
        started = time.monotonic()
        client.learn_a_new_tag()
        print(f"new tag suggested after {time.monotonic() - started:.1f} s")
        tagloop.run("verify", settings=settings)
        assert [role.stop() for role in roles] == [0, 0, 0]
        assert client.status()["lag"] == 0


def test_up_learns_from_nothing_reports_it_and_stops_cleanly(embedded_settings, tagloop):
    settings, port = embedded_settings, free_port()
    up = tagloop.start("up", "--port", port, settings=settings)
    with closing(Client(settings, "brew\N{HOT BEVERAGE}")) as client:
        assert client.ask([{"id": "k0", "title": KOMBUCHA[0]}])[0]["model"] is None
        client.learn_a_new_tag()
        wait_for(lambda: not client.status()["sites"][client.site]["unfolded"], "the fold")
    metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    assert f'tagloop_site_confirmed{{site="{client.site}"}} 5.0' in metrics
    assert up.stop() == 0

    status = json.loads(tagloop.run("status", "--json", settings=settings).stdout)
    site = status["sites"][client.site]
    assert (status["lag"], site["confirmed"], site["waiting"], site["unfolded"]) == (0, 5, 0, 0)
    assert site["model"] in tagloop.run("status", settings=settings).stdout

    refused = tagloop.run("sites", "delete", client.site, settings=settings, input="", check=False)
    assert refused.returncode == 1
    assert "--yes" in refused.stderr
    assert client.site in tagloop.run("sites", "list", settings=settings).stdout
    tagloop.run("sites", "delete", client.site, "--yes", settings=settings)
    assert tagloop.run("sites", "list", "--json", settings=settings).stdout == "[]\n"


@pytest.mark.parametrize("command", ["worker", "up", "status"])
def test_an_unreachable_store_gets_one_line(tagloop, command):
    address = f"127.0.0.1:{free_port()}"
    result = tagloop.run(command, "--redis", f"redis://:hunter2@{address}", check=False)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert address in line
    assert "hunter2" not in line


def test_a_worker_waits_for_redis_and_regains_what_an_older_copy_lacks(
    needs_redis, tagloop, tmp_path
):
    server = RedisServer(tmp_path / "redis").start()
    tagloop.processes.append(server.process)
    settings = Settings(data=tmp_path / "bus", redis=server.url)
    worker = tagloop.start("worker", settings=settings)

    def confirm(ids, total):
        client.send("confirmations", [{"id": id, "title": "t", "tags": ["x"]} for id in ids])
        wait_for(lambda: Ledger(client.store, "s").totals().confirmed == total, "the ledger")

    with closing(Client(settings, "s")) as client:
        confirm(range(10), total=10)
        server.client.save()
        confirm(range(10, 30), total=30)
        server.kill()
        wait_for(lambda: "is waiting" in worker.log(), "the worker to notice")
        tagloop.processes.append(server.start().process)
        confirm([30], total=31)
        assert client.status()["sites"]["s"]["unfolded"] == 31
    assert worker.stop() == 0
