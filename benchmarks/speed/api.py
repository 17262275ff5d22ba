"""The HTTP API beside an empty route: one client, one request at a time, kept alive."""

import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

import numpy as np
import orjson

from benchmarks.markdown import print_table
from benchmarks.speed.inputs import as_question, read_events, with_large_body
from benchmarks.speed.measures import duration, timed
from benchmarks.speed.rig import Rig, running
from tagloop.evaluation.tables import Cell
from testbed.ports import free_port, is_listening
from testbed.waiting import wait_for

CORPUS = "cooking"
SUGGEST = "/v1/suggest"


class Client:
    def __init__(self, port: int) -> None:
        wait_for(lambda: is_listening(port), "the server")
        self._connection = HTTPConnection("127.0.0.1", port)

    def post(self, path: str, body: bytes) -> float:
        """The seconds until the whole answer is read."""
        return timed(self.request, path, body)

    def request(self, path: str, body: bytes | None = None) -> bytes:
        """The answer to a POST, or without a body to a GET."""
        method = "GET" if body is None else "POST"
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status in (200, 202), answer
        return answer

    def close(self) -> None:
        self._connection.close()


def run(rig: Rig) -> None:
    events = read_events(rig.corpora / CORPUS)
    questions = list(map(as_question, events))[: rig.scaled(len(events))]
    rounds = rig.scaled(50)
    requests: list[tuple[str, str, list[object]]] = [
        (SUGGEST, "one question", [*questions]),
        (SUGGEST, "a 1 MB body", [as_question(with_large_body(events))] * rounds),
        (f"{SUGGEST}?explain=true", "one question", [*questions[:300]]),
        ("/v1/questions", "one question, to Kafka", [*questions[:1000]]),
        ("/v1/questions", "a list of 1,000", [questions[:1000]] * rounds),
        ("/v1/confirmations", "one, with text", [*events[: len(questions[:1000])]]),
    ]
    ports = free_port(), free_port()
    deployment = rig.deployment(port=ports[0]).import_corpus(CORPUS)

    def rows(ours: Client, empty: Client) -> Iterator[list[Cell]]:
        for path, what, sent in requests:
            for client in (ours, empty):
                client.post(path, orjson.dumps(events[-1]))
            bodies = list(map(orjson.dumps, sent))
            own = [ours.post(path, body) for body in bodies]
            least = [empty.post(path, body) for body in bodies]
            figures = median(own), float(np.percentile(own, 99)), median(least)
            yield [f"`{path}`", what, *map(duration, (*figures, median(own) - median(least)))]

    with (
        running(deployment.start("console"), rig.start_peer("empty_route", ports[1])),
        closing(Client(ports[0])) as ours,
        closing(Client(ports[1])) as empty,
    ):
        time.sleep(2)  # the console loads its kernels in the background
        header = ["POST", "with", "median", "p99", "empty route", "difference"]
        print_table("HTTP", header, rows(ours, empty))
