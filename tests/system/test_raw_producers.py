"""A site's own Kafka producers, which share no code with tagloop, through a real worker."""

import json
from contextlib import closing

from kafka import KafkaProducer

from support.following import read_all
from tagloop.bus import open_bus
from tagloop.ledger import Ledger
from tagloop.status import read_status
from tagloop.store import open_store
from tagloop_worker.worker import Worker
from testbed.waiting import wait_for

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]


class NotText(str):
    def encode(self, *_):
        return b"\xff\xfe"


def records(name):
    """Values with their headers: three questions, three to reject and a tombstone."""

    def question(number, body):
        return json.dumps({"id": f"{name}-{number}", "title": "Why?", "body": body}).encode()

    return [
        (b"\xef\xbb\xbf" + question(0, None), [(NotText(), b"x")]),
        (b"", []),
        (b"\0\0\0\0\7" + question(1, "<" * 1_000_000), [("", b"\xff"), ("", b"")]),
        (None, []),
        (b"\xff", [("content-type", b"application/json")]),
        (question(9, "x" * 5_000_000), []),
        (question(2, "Because."), [("trace", b"1" * 10_000)]),
    ]


def test_every_codec_and_odd_header_is_served_or_rejected(production_settings):
    settings, topics = production_settings, production_settings.topics
    with closing(open_bus(settings)) as bus, closing(open_store(settings)) as store:
        bus.create_topics(topics)
        for codec in CODECS:
            options = {"compression_type": codec, "max_request_size": 2**23, "linger_ms": 50}
            with KafkaProducer(bootstrap_servers=settings.kafka, **options) as producer:
                confirmation = json.dumps({"id": f"{codec}-2", "tags": ["a"]}).encode()
                sends = [producer.send(topics.confirmations, confirmation)] + [
                    producer.send(topics.questions, value, b"\xfe", headers)
                    for value, headers in records(codec)
                ]
                for send in sends:
                    send.get()

        with closing(Worker(settings, bus, store, grouped=False)) as worker:
            wait_for(
                lambda: not worker.step() and not read_status(settings, store, bus)["lag"],
                "the worker to read everything",
            )
        predictions, rejections = (
            [json.loads(record.value) for record in read_all(bus, topic)]
            for topic in (topics.predictions, topics.rejected)
        )
        totals = Ledger(store, "default").totals()

    assert sorted(event["id"] for event in predictions) == sorted(
        f"{codec}-{number}" for codec in CODECS for number in range(3)
    )
    reasons = sorted(event["reason"].partition(":")[0] for event in rejections)
    assert reasons == sorted(["json", "encoding", "size"] * len(CODECS))
    assert totals[:3] == (len(CODECS), 2 * len(CODECS), 0)
