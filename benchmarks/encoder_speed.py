"""What a question costs beside the bare encoder: `python -m benchmarks.encoder_speed CORPORA`.

Only the questions that are timed go through the encoder. The histories get made-up vectors, which
lie near those of their tags and cost a search as much as real ones do.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.corpora import load
from benchmarks.markdown import print_table
from benchmarks.speed.synthetic import Synthetic
from tagloop.encoders.onnx_encoder import OnnxEncoder
from tagloop.encoders.passage import passage
from tagloop.encoders.vectors import SiteVectors, text_key
from tagloop.evaluation.tables import Cell
from tagloop.methods import warm
from tagloop.methods.default.encoder_method import EncoderMethod
from tagloop.methods.default.training.holdback import BATCH
from tagloop.questions import Question, Tagged, Text

FITTED = 12_000  # A fit's size hardly changes what a question costs.


class MadeUpNames(SiteVectors):
    def tags(self, names: Sequence[str], descriptions: Sequence[str] = ()) -> np.ndarray:
        shape = len(names), self.encoder.width
        return np.random.default_rng(len(names)).integers(-127, 128, shape, np.int8)


def make_up_vectors(source: SiteVectors, history: Sequence[Tagged]) -> None:
    numbers: dict[str, int] = {}
    firsts = [numbers.setdefault(question.tags[0], len(numbers)) for question in history]
    random, width = np.random.default_rng(0), source.encoder.width
    topics = random.integers(-50, 50, (len(numbers), width), np.int8)
    vectors = topics[firsts] + random.integers(-70, 70, (len(history), width), np.int8)
    source.remember(np.array(list(map(text_key, history)), np.uint64), vectors)


def costs(name: str, history: Sequence[Tagged], asked: Sequence[Text]) -> list[Cell]:
    method = EncoderMethod("english", "minilm")
    method.vectors = MadeUpNames("minilm")
    encoder = method.vectors.encoder
    assert isinstance(encoder, OnnxEncoder)
    make_up_vectors(method.vectors, history)
    counts = method.load_counts(None)
    for start in range(0, len(history), BATCH):
        counts.fold((), history[start : start + BATCH])
    model = method.load_model(counts.serve())
    model.use_fit(method.fit(history[-FITTED:]))
    model.predict(history[:1], 5)
    passages = list(map(passage, asked))

    def milliseconds(work: Callable[[], object]) -> float:
        encoder.encode.cache_clear()
        started = time.process_time()
        work()
        return (time.process_time() - started) / len(asked) * 1000

    works = (
        lambda: list(map(encoder.encode, passages)),
        lambda: model.predict(asked, 5).predictions(),
        lambda: [model.predict([each], 5).predictions() for each in asked],
    )
    bare, batched, singly = np.min(
        [list(map(milliseconds, works)) for _ in range(2)], axis=0
    ).tolist()
    return [name, len(history), bare, batched, batched / bare, singly, singly / bare]


@click.command()
@click.argument("corpora", type=click.Path(exists=True, path_type=Path))
@click.option("--asked", default=400, help="How many questions to time.")
@click.option("--synthetic", "size", default=200_000, help="The synthetic site's size.")
def main(corpora: Path, asked: int, size: int) -> None:
    """Time `cooking` and a synthetic site, in CPU milliseconds for each question."""

    def synthetic(number: int, seed: int) -> list[Question]:
        events = Synthetic().questions(number, seed)
        return [Question(each["title"], each["body"], tuple(each["tags"])) for each in events]

    def rows() -> Iterator[list[Cell]]:
        train, test = load(corpora / "cooking")
        yield costs("cooking", train, test[:asked])
        yield costs("synthetic", synthetic(size, 0), synthetic(asked, 1))

    warm(EncoderMethod("english", "minilm"))
    header = ["site", "questions", "bare encoder", "in a batch", "ratio", "one at a time", "ratio"]
    print_table("Milliseconds for a question", header, rows())


if __name__ == "__main__":
    main()
