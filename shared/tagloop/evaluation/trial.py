"""One method, trained and scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any

from numba.core.event import install_timer

from tagloop.errors import InputError
from tagloop.evaluation.measures import Measures
from tagloop.histories import Row, oldest_first
from tagloop.methods.interface import Method
from tagloop.questions import Tagged, with_tags
from tagloop.rules import NO_RULES, Rules
from tagloop.rules.model import RuledModel
from tagloop.suggestions import Prediction
from tagloop.tags import Spellings

TEST_SHARE = 0.2
BATCH = 1000
WARM_UP_QUESTIONS = 60


@dataclass(frozen=True)
class Trial:
    method: str
    train_questions: int
    test: Sequence[Tagged]  # with their tags as the rules count them and predictions spell them
    predictions: list[Prediction]
    train_seconds: float
    predict_seconds: float
    in_training: frozenset[int] = frozenset()  # the places of test questions that it learned from

    @cached_property
    def measures(self) -> Measures:
        """The measures over those test questions that have tags and are new to the model."""
        return self._measures_without(self.in_training)

    @cached_property
    def whole_split(self) -> Measures:
        """With the questions of the training set too, as figures on a published split have them."""
        return self._measures_without(frozenset())

    def _measures_without(self, left_out: frozenset[int]) -> Measures:
        scored = [at for at, each in enumerate(self.test) if each.tags and at not in left_out]
        return Measures(
            [self.predictions[at] for at in scored], [self.test[at].tags for at in scored]
        )

    def summary(self) -> dict[str, float]:
        times = {"train_seconds": self.train_seconds, "predict_seconds": self.predict_seconds}
        return self.measures.summary() | times

    def as_json(self) -> dict[str, Any]:
        measures = self.measures
        return {
            "method": self.method,
            "train_questions": self.train_questions,
            "questions": measures.scores.questions,
            "in_training": len(self.in_training),
            **self.summary(),
            **({"whole_split": self.whole_split.summary()} if self.in_training else {}),
            "calibration": [part._asdict() for part in measures.bins()],
            "thresholds": [threshold._asdict() for threshold in measures.thresholds()],
            "tags": [
                tag._asdict() | {"precision": tag.precision, "recall": tag.recall, "f1": tag.f1}
                for tag in measures.scores.tags()
            ],
        }


def run_trial(
    name: str,
    method: Method,
    train: Sequence[Tagged],
    test: Sequence[Tagged],
    max_tags: int,
    rules: Rules = NO_RULES,
    in_training: frozenset[int] = frozenset(),
) -> Trial:
    """Without a history, the model has only the tags that the rules declare."""
    # A small run first, to keep the importing of modules out of the times.
    method.train(train[:WARM_UP_QUESTIONS]).predict(test[:1], max_tags)
    model, train_seconds = timed(
        lambda: (
            RuledModel.train(method, train, rules)
            if train or not rules.declared
            else RuledModel(method.train([]), Spellings(), rules)
        )
    )
    test = _as_scored(test, model)
    batches = [test[start : start + BATCH] for start in range(0, len(test), BATCH)]
    predictions, predict_seconds = timed(
        lambda: [each for batch in batches for each in model.predict(batch, max_tags)]
    )
    learned = sum(bool(rules.canonical(question.tags)) for question in train)
    return Trial(name, learned, test, predictions, train_seconds, predict_seconds, in_training)


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """The result of some work, and its seconds without those of compiling or loading kernels."""
    compiling: list[float] = []
    started = perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        result = work()
    return result, perf_counter() - started - sum(compiling)


def _as_scored(test: Sequence[Tagged], model: RuledModel) -> list[Tagged]:
    """A tag that the model has never met keeps the spelling that the test questions give it."""
    known = model.known
    own = Spellings.of(question.tags for question in test).preferred
    spelling = {key: tag for key, tag in own.items() if key not in known.uses} | {**known.spelling}
    return [
        with_tags(each, tuple(spelling.get(key, key) for key in model.rules.canonical(each.tags)))
        for each in test
    ]


def split_by_time(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The older four fifths, and the newest fifth. Without times, the file's order decides."""
    if len(rows) < 2:
        raise InputError("one question cannot be split into training and test questions")
    ordered = oldest_first(rows)
    test_size = max(round(TEST_SHARE * len(rows)), 1)
    return ordered[:-test_size], ordered[-test_size:]
