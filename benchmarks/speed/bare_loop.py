"""The least that a worker on kafka-python can do: consume, parse and publish.

Arguments: the broker, the topic to read, the topic to write, and for fastText a corpus.
"""

import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import orjson
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

Answer = Callable[[Sequence[dict[str, Any]]], list[dict[str, Any]]]


def fixed_answers(events: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": event["id"], "tags": ["bread", "baking"]} for event in events]


def fasttext_answers(corpus: Path) -> Answer:
    from benchmarks.corpora import load
    from benchmarks.speed.library import FASTTEXT
    from tagloop.questions import Question

    predict = FASTTEXT.train(load(corpus).train)

    def answer(events: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        rankings = predict([Question(event["title"], event["body"]) for event in events])
        return [
            {"id": event["id"], "tags": tags, "scores": scores}
            for event, (tags, scores) in zip(events, rankings, strict=True)
        ]

    return answer


def main(broker: str, source: str, target: str, corpus: str | None = None) -> None:
    answer = fasttext_answers(Path(corpus)) if corpus else fixed_answers
    common = {"bootstrap_servers": broker, "metrics_enabled": False}
    consumer = KafkaConsumer(**common, auto_offset_reset="earliest", enable_auto_commit=False)
    consumer.assign(
        [TopicPartition(source, each) for each in consumer.partitions_for_topic(source)]
    )
    producer = KafkaProducer(
        **common,
        enable_idempotence=False,
        batch_size=256 * 1024,
        linger_ms=1000,  # `flush` sends
    )
    gc.freeze()
    gc.set_threshold(50_000)
    print("ready", flush=True)
    while True:
        if records := [each for part in consumer.poll(250, 1000).values() for each in part]:
            answers = answer([orjson.loads(record.value) for record in records])
            for record, each in zip(records, answers, strict=True):
                value = orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY)
                producer.send(target, value, record.key)
            producer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
