"""`Tagger.suggest` beside fastText: from raw title and body to tags, on one core."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.accuracy import CUTS, mean_f1
from benchmarks.corpora import load
from benchmarks.markdown import print_table
from benchmarks.peers import FastText, Predictor
from benchmarks.speed.inputs import read_events, with_large_body
from benchmarks.speed.measures import duration, in_fresh_process, on_one_core, timed, times
from benchmarks.speed.rig import Rig
from tagloop import Tagger
from tagloop.evaluation.tables import Cell
from tagloop.metrics import f1
from tagloop.questions import Question

CORPORA = ("cooking", "crypto", "so-java", "superuser-titles")
INPUTS = ("a batch", "one at a time", "a 1 MB body")
ROUNDS = 5
WARM_UP, ONE_AT_A_TIME = 10, 100  # of the test questions; the rest are the batch
SCORED = 1000  # the first test questions

PEERS = {"fastText": FastText(), "fastText, hs": FastText(loss="hs")}


def run(rig: Rig) -> None:
    def rows() -> Iterator[list[Cell]]:
        for name in CORPORA:
            corpus = rig.corpora / name
            history = load(corpus).train
            peers = [peer.train(history) for peer in PEERS.values()]
            questions = [
                Question(event["title"], event["body"], tuple(event["tags"]))
                for event in _questions(corpus)
            ]
            rounds = []
            for _ in range(rig.scaled(ROUNDS)):
                our_f1, seconds = in_fresh_process(_measure_tagger, corpus)
                rounds.append([seconds, *(_time(predict, questions) for predict in peers)])
            for place, kind in enumerate(INPUTS):
                ours, *theirs = (
                    median(each[place] for each in side) for side in zip(*rounds, strict=True)
                )
                ratios = [times(each / ours) for each in theirs]
                yield [f"`{name}`", kind, *map(duration, (ours, *theirs)), *ratios]
            scores = [our_f1, *(_best_f1(predict, questions[:-1][:SCORED]) for predict in peers)]
            yield [f"`{name}`", "F1", *(f"{score:.3f}" for score in scores), "", ""]

    header = ["corpus", "input", "tagloop", *PEERS, "faster", "faster than hs"]
    print_table("Suggesting: time for a question", header, rows())


def _questions(corpus: Path) -> list[dict[str, Any]]:
    events = read_events(corpus)
    return [*events, with_large_body(events)]


def _measure_tagger(corpus: Path) -> tuple[float, list[float]]:
    """In a process of its own, which has stemmed no word of the test questions yet."""
    tagger, questions = Tagger.train(read_events(corpus, "train")), _questions(corpus)
    seconds = _time(lambda batch: [each.tags for each in tagger.suggest(batch)], questions)
    scored = questions[:-1][:SCORED]
    pairs = zip(tagger.suggest(scored), scored, strict=True)
    return fmean(f1(prediction.tags, event["tags"]) for prediction, event in pairs), seconds


def _best_f1(predict: Predictor, questions: Sequence[Question]) -> float:
    """With the cut that suits these very questions best, which favours the peer."""
    rankings = [(tags, list(map(float, scores))) for tags, scores in predict(questions)]
    return max(mean_f1(rankings, questions, cut) for cut in CUTS)


def _time(suggest: Callable[[Sequence[Any]], object], questions: Sequence[Any]) -> list[float]:
    singles, batch = questions[WARM_UP:ONE_AT_A_TIME], questions[ONE_AT_A_TIME:-1]
    with on_one_core():
        suggest(questions[:WARM_UP])
        return [
            timed(suggest, batch) / len(batch),
            median(timed(suggest, [question]) for question in singles),
            timed(suggest, questions[-1:]),
        ]
