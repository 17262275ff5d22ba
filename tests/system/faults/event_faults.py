"""Single events, and HTTP clients, that must not hurt the rest."""

import socket
import time
from contextlib import ExitStack

import requests
from msgspec.structs import replace

from system.faults.deployment import BURST
from tagloop.registry.keys import MANIFEST
from tagloop.registry.manifest import encode_manifest, read_manifest

MAX_GROWTH_MEGABYTES = 250


def _own_question(cluster):
    """A function that makes events of one new question, each later than the one before."""
    key = {"site": cluster.traffic.choose_site(), "id": f"odd-{cluster.traffic.now()}"}
    return lambda **fields: key | {"at": cluster.traffic.now(), **fields}


def a_huge_question_is_edited_often(cluster):
    event = _own_question(cluster)
    cluster.send([("confirmations", event(title="Big", body="stew pot " * 440_000, tags=["big"]))])
    cluster.drain()
    before = cluster.resident_megabytes()
    cluster.send([("questions", event(title=f"Edit {number}")) for number in range(50)])

    def has_drained():
        used = cluster.resident_megabytes()
        assert max(used[w] - before[w] for w in cluster.running("worker")) < MAX_GROWTH_MEGABYTES
        return not any(cluster.lag().values())

    cluster.until(has_drained, "the edits")
    cluster.send([("confirmations", event(body="Now it is short.", tags=["big"]))])


def a_confirmation_has_endless_words(cluster):
    event, client = _own_question(cluster), cluster.redis.client
    body = " ".join(f"w{number}" for number in range(450_000))
    before = client.info("memory")["used_memory"]
    cluster.send([("confirmations", event(body=body, tags=[f"t{n}" for n in range(100)]))])
    cluster.settle()
    assert client.info("memory")["used_memory"] - before < 100e6
    cluster.send([("confirmations", event(deleted=True))])


def a_clock_is_hours_ahead(cluster):
    """The edit and the retag that follow have no `at`, and must still win."""
    event = _own_question(cluster)
    for topic, own, at in [
        ("confirmations", event(title="Early", tags=["early"]), time.time() + 9 * 3600),
        ("questions", event(title="Edited"), None),
        ("confirmations", event(tags=["corrected"]), None),
    ]:
        cluster.send([(topic, own)], lambda each, at=at: each | {"at": at})
        time.sleep(0.002)  # a record's timestamp counts milliseconds


def events_come_by_change_data_capture(cluster):
    def captured(event):
        if event.get("deleted"):
            return {"op": "d", "before": {"site": event["site"], "id": event["id"]}, "after": None}
        row = {"body": "__debezium_unavailable_value"} | event
        change = {"op": "u", "before": None, "after": row}
        return cluster.random.choice([change, {"schema": {}, "payload": change}])

    cluster.send(cluster.traffic.take(BURST), captured)


def a_model_is_from_another_release(cluster):
    """A new worker cannot read it, and must wait for the trainer rather than answer with none."""
    site = cluster.traffic.choose_site()
    cluster.settle()
    table = f"tagloop:{site}:model"
    for trainer in cluster.running("trainer"):
        del cluster.roles[trainer]
        trainer.kill()
    time.sleep(0.1)  # for a commit that is on its way
    foreign = replace(read_manifest(cluster.store, site), signature="another")
    cluster.redis.client.hset(table, MANIFEST, encode_manifest(foreign))
    cluster.restart(cluster.random.choice(cluster.running("worker")))
    cluster.send(cluster.traffic.take(BURST, site))
    cluster.start("trainer")
    cluster.start("trainer")
    cluster.until(lambda: read_manifest(cluster.store, site).signature != "another", "a rebuild")


def http_clients_go_silent(cluster):
    role = cluster.random.choice(list(cluster.roles))
    port = cluster.ports[role]
    with ExitStack() as stack:
        for number in range(300):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            if number % 2:
                client.sendall(b"GET /metrics HTTP/1.1\r\n")
        cluster.send()
        assert requests.get(f"http://127.0.0.1:{port}/healthz").status_code == 200


FAULTS = {
    a_huge_question_is_edited_often: 1,
    a_confirmation_has_endless_words: 1,
    a_clock_is_hours_ahead: 20,
    events_come_by_change_data_capture: 20,
    a_model_is_from_another_release: 2,
    http_clients_go_silent: 20,
}
