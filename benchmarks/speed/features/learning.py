"""`Tagger.learn` beside Vowpal Wabbit, from raw text, on a model that has learned the history."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from statistics import mean
from typing import Any

from benchmarks.markdown import print_table
from benchmarks.peers import cleaned
from benchmarks.speed.features.site import Site, Timing, mean_time, turn
from benchmarks.speed.inputs import Event, read_events
from benchmarks.speed.measures import duration, timed
from benchmarks.speed.rig import Rig
from tagloop import Tagger
from tagloop.evaluation.tables import Cell
from tagloop.metrics import f1
from tagloop.questions import Question

CORPUS, PEER = "cooking", "Vowpal Wabbit"
IN_TURN, LIST = 100, 100
_SYNTAX = str.maketrans("|:", "  ")


class Wabbit:
    """A probabilistic label tree, its reduction for several of many tags, with a tagger's methods.

    It must be told the tags in advance. It proposes as many as the questions have on average.
    """

    def __init__(self, events: Sequence[Event]) -> None:
        from vowpalwabbit import Workspace

        self._tags = sorted({tag for event in events for tag in event["tags"]})
        self._labels = {tag: str(number) for number, tag in enumerate(self._tags)}
        self._workspace = Workspace(
            plt=len(self._tags),
            top_k=round(mean(len(event["tags"]) for event in events)),
            loss_function="logistic",
            bit_precision=26,
            quiet=True,
        )

    def learn(self, events: Sequence[Event]) -> None:
        for event in events:
            labels = ",".join(map(self._labels.__getitem__, event["tags"]))
            self._workspace.learn(f"{labels} {_features(event)}")

    def suggest(self, events: Sequence[Event]) -> list[list[str]]:
        predictions = (self._workspace.predict(_features(event)) for event in events)
        return [[self._tags[label] for label in labels] for labels in predictions]


def _features(event: Event) -> str:
    title, body = (cleaned(Question(event[part])).translate(_SYNTAX) for part in ("title", "body"))
    return f"|t {title} |b {body}"


def measure(site: Site) -> Iterator[Timing]:
    wabbit = Wabbit([*site.history, *site.later])
    # What a row costs it follows the number of tags, and not how much it has learned.
    wabbit.learn(site.history[: len(site.later)])
    ours, theirs = _costs(copy.deepcopy(site.tagger), site.later), _costs(wabbit, site.later)
    for case, seconds in ours.items():
        yield Timing(f"`learn`, {case}", seconds, PEER, theirs[case])


def _costs(model: Any, events: list[Event]) -> dict[str, float]:
    """Seconds for a row. Learning ends with a suggestion, so that no work is left for later."""

    def learn(rows: list[Event], length: int) -> float:
        return timed(_learn_all, model, rows, length) / len(rows)

    half = len(events) // 2
    model.suggest(events[:1])
    return {
        "and `suggest` in turn": mean_time(partial(turn, model), events[:IN_TURN]),
        "one row a call": learn(events[IN_TURN:half], 1),
        f"a row in lists of {LIST}": learn(events[half:], LIST),
    }


def _learn_all(model: Any, rows: list[Event], length: int) -> None:
    for batch in batched(rows, length):
        model.learn(batch)
    model.suggest(rows[:1])


def print_accuracy(rig: Rig) -> None:
    """What one pass over real questions costs and achieves, from nothing and with no refit."""
    train, test = (read_events(rig.corpora / CORPUS, split) for split in ("train", "test"))
    train, tagger, wabbit = train[: rig.scaled(len(train))], Tagger(), Wabbit(train)

    def row(name: str, model: Any, tags_of: Callable[[Any], list[str]]) -> list[Cell]:
        seconds = timed(_learn_all, model, train, 1) / len(train)
        pairs = zip(model.suggest(test), test, strict=True)
        return [name, duration(seconds), mean(f1(tags_of(each), e["tags"]) for each, e in pairs)]

    rows = [row("tagloop", tagger, lambda each: each.tags), row(PEER, wabbit, list)]
    print_table(f"Learning `{CORPUS}`, one row a call", ["model", "a row", "F1"], rows)
