"""What a user would write instead of a worker: consume, parse and publish with confluent-kafka.

It stores nothing and checks nothing. As a worker does, it commits offsets only once the answers
are acknowledged. Arguments: the broker, the topic to read, the topic to write, and for fastText a
corpus.
"""

import gc
import secrets
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import orjson
from confluent_kafka import Consumer, Producer

BATCH = 1000


class Asked(msgspec.Struct, gc=False):
    id: str
    title: str = ""
    body: str = ""


type Answer = Callable[[Sequence[Asked]], list[dict[str, Any]]]


def fixed_answers(questions: Sequence[Asked]) -> list[dict[str, Any]]:
    return [{"id": question.id, "tags": ["bread", "baking"]} for question in questions]


def fasttext_answers(corpus: Path) -> Answer:
    from benchmarks.corpora import load
    from benchmarks.peers import FastText

    predict = FastText(epochs=2).train(load(corpus).train)  # More epochs predict no slower.

    def answer(questions: Sequence[Asked]) -> list[dict[str, Any]]:
        return [
            {"id": question.id, "tags": tags, "scores": scores}
            for question, (tags, scores) in zip(questions, predict(questions), strict=True)
        ]

    return answer


def main(broker: str, source: str, target: str, corpus: str | None = None) -> None:
    answer = fasttext_answers(Path(corpus)) if corpus else fixed_answers
    decode = msgspec.json.Decoder(Asked).decode
    consumer: Any = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": secrets.token_hex(8),
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,  # By default a full queue stops fetching for a second.
        }
    )
    consumer.subscribe([source])
    producer = Producer({"bootstrap.servers": broker, "linger.ms": 1000})  # `flush` sends
    producer.list_topics(target)
    gc.freeze()
    gc.set_threshold(50_000)
    print("ready", flush=True)
    while True:
        # Waiting for a whole batch would delay the answers of a quiet topic.
        if records := consumer.consume(BATCH, 0) or consumer.consume(1, 0.25):
            answers = answer([decode(record.value()) for record in records])
            for record, each in zip(records, answers, strict=True):
                value = orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY)
                producer.produce(target, value, record.key())
            producer.flush()
            consumer.commit(asynchronous=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
