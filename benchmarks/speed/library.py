"""`Tagger.suggest` beside fastText: from raw title and body to tags, on one core."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpora import load
from benchmarks.markdown import print_table
from benchmarks.peers import FastText
from benchmarks.speed.inputs import read_events, with_large_body
from benchmarks.speed.measures import duration, in_fresh_process, on_one_core, timed, times
from benchmarks.speed.rig import Rig
from tagloop import Tagger
from tagloop.evaluation.tables import Cell
from tagloop.questions import Question

CORPORA = ("cooking", "crypto", "so-java", "superuser-titles")
INPUTS = ("a batch", "one at a time", "a 1 MB body")
ROUNDS = 5
WARM_UP, ONE_AT_A_TIME = 10, 100  # of the test questions; the rest are the batch

FASTTEXT = FastText(epochs=2)  # more epochs would not change what a prediction costs


def run(rig: Rig) -> None:
    def rows() -> Iterator[list[Cell]]:
        for name in CORPORA:
            corpus = rig.corpora / name
            predict = FASTTEXT.train(load(corpus).train)
            questions = [Question(event["title"], event["body"]) for event in _questions(corpus)]
            rounds = [
                (in_fresh_process(_time_tagger, corpus), _time(predict, questions))
                for _ in range(rig.scaled(ROUNDS))
            ]
            for place, kind in enumerate(INPUTS):
                ours, theirs = (median(pair[side][place] for pair in rounds) for side in (0, 1))
                yield [f"`{name}`", kind, duration(ours), duration(theirs), times(theirs / ours)]

    header = ["corpus", "input", "tagloop", "fastText", "faster"]
    print_table("Suggesting: time for a question", header, rows())


def _questions(corpus: Path) -> list[dict[str, Any]]:
    events = read_events(corpus)
    return [*events, with_large_body(events)]


def _time_tagger(corpus: Path) -> list[float]:
    """In a process of its own, which has stemmed no word of the test questions yet."""
    tagger = Tagger.train(read_events(corpus, "train"))
    return _time(lambda batch: [each.tags for each in tagger.suggest(batch)], _questions(corpus))


def _time(suggest: Callable[[Sequence[Any]], object], questions: Sequence[Any]) -> list[float]:
    singles, batch = questions[WARM_UP:ONE_AT_A_TIME], questions[ONE_AT_A_TIME:-1]
    with on_one_core():
        suggest(questions[:WARM_UP])
        return [
            timed(suggest, batch) / len(batch),
            median(timed(suggest, [question]) for question in singles),
            timed(suggest, questions[-1:]),
        ]
