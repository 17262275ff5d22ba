"""A trainer's counts and a worker's model in one process, with the questions behind them."""

import threading
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, cast

from tagloop.encoders.vectors import text_key
from tagloop.errors import DamagedError, InputError
from tagloop.library.results import SimilarQuestion
from tagloop.methods.default import schema
from tagloop.methods.interface import Arrays, Counts, LiveMethod, LiveModel, Method
from tagloop.questions import Question, Text
from tagloop.registry.serialization import size_of
from tagloop.rules import Rules
from tagloop.rules.model import RuledModel
from tagloop.suggestions import PLACES, SIMILAR
from tagloop.tags import Spellings, tag_keys
from tagloop.tags.spellings import tally_of

BATCH = 4000
MAX_MOVED_SHARE = 0.1  # Once this share of the questions is new, served weights lag too much.
MIN_DELTA_BYTES = 8 << 20  # Deltas may take this much memory, or as much as the snapshot.


@dataclass
class Parts:
    """A live model as arrays. As in a store, what is served is a snapshot and the deltas since."""

    counts: Counts
    snapshot: Arrays
    deltas: list[Arrays]
    fit: Arrays | None
    moved: int = 0  # how many questions have been learned since the snapshot


class Learner:
    """Learns from whole histories. It suits any method."""

    def __init__(self, method: Method, rules: Rules) -> None:
        self.method = method
        self.rules = rules
        self.questions: list[Question] = []  # oldest first, with tags as they were given
        self._model: RuledModel | None = None

    def model(self) -> RuledModel:
        if self._model is None:
            raise InputError("this method needs a history to start from: use Tagger.train")
        return self._model

    def train(self, questions: list[Question]) -> None:
        self._model = RuledModel.train(self.method, questions, self.rules)
        self.questions = questions

    def use_rules(self, rules: Rules) -> None:
        old, self.rules = self.rules, rules
        if rules.counting_digest != old.counting_digest and (self.questions or self._model):
            try:
                self.train(self.questions)
            except InputError:
                self.rules = old
                raise
        elif self._model:
            self._model.use_rules(rules)


class LiveLearner(Learner):
    """Also folds questions in and out. Folds and snapshots wait until a model is next needed."""

    def __init__(self, method: LiveMethod, rules: Rules) -> None:
        super().__init__(method, rules)
        self.live = method
        self._parts = Parts(method.load_counts(None), {}, [], None)
        self._spellings = Spellings()
        self._delta_bytes = self._max_delta_bytes = 0
        self._by_text: dict[int, Question] = {}  # of the first `_indexed` questions
        self._indexed = 0
        self._waiting: list[Question] = []  # the last of `questions`, which are not yet folded
        self._catching_up = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are made from the arrays, as a loaded tagger is."""
        parts = self.parts()
        state = self.questions, parts.counts.dump(), replace(parts, counts=cast(Counts, None))
        return type(self), (self.live, self.rules), state

    def __setstate__(self, state: tuple[list[Question], Arrays, Parts]) -> None:
        questions, dumped, parts = state
        self._adopt(questions, replace(parts, counts=self.live.load_counts(_copied(dumped))))

    def model(self) -> RuledModel:
        # Threads may share a tagger to suggest. One that has emptied `_waiting` holds the lock.
        if not (self._waiting or self._catching_up.locked()) and (model := self._model):
            return model
        with self._catching_up:
            self._fold_waiting()
            if self._model is None:
                parts = self._parts
                self._serve(Parts(parts.counts, parts.counts.serve(), [], parts.fit))
        return super().model()

    def similar(self, question: Text) -> list[SimilarQuestion]:
        """The learned questions that are nearest in meaning. A text that repeats comes once."""
        near = {each.text_key: each for each in self.model().neighbours(question, 4 * SIMILAR)}
        if near:
            self._by_text |= {text_key(each): each for each in self.questions[self._indexed :]}
            self._indexed = len(self.questions)
        found = [(self._by_text[key], each.similarity) for key, each in near.items()][:SIMILAR]
        return [
            SimilarQuestion(each.title, each.body, list(each.tags), round(similarity, PLACES))
            for each, similarity in found
        ]

    def parts(self) -> Parts:
        self.model()
        return self._parts

    def train(self, questions: list[Question]) -> None:
        counts, snapshot, fit = self.live.train_parts(self.rules.counted(questions))
        self._adopt(questions, Parts(counts, snapshot, [], fit))

    def restore(self, questions: list[Question], parts: Parts) -> None:
        if parts.counts.questions != len(self.rules.counted(questions)):
            raise DamagedError("its counts are not those of its questions")
        self._adopt(questions, parts)

    def learn(self, questions: list[Question]) -> None:
        """A fold goes over all tags, whatever its size, so a few questions wait for more."""
        # A fold can fail only near the limit on tags, and then it must fail in this call, alone.
        may_wait = (
            len(self._waiting) + len(questions) < BATCH
            and len(self._spellings.uses) + BATCH < schema.MAX_TAGS // 2
        )
        if not may_wait:
            self._fold_waiting()
        self.questions += questions
        self._waiting += questions
        if not may_wait:
            self._fold_waiting()

    def forget(self, questions: list[Question]) -> None:
        """A new snapshot follows, so that neither lagging weights nor a saved file keep a trace."""
        self._fold_waiting()
        wanted = Counter(map(_identity, questions))
        texts = {(question.title, question.body) for question in questions}
        kept, removed = [], []
        for question in reversed(self.questions):
            if (question.title, question.body) in texts and wanted[_identity(question)] > 0:
                wanted[_identity(question)] -= 1
                removed.append(question)
            else:
                kept.append(question)
        for question in questions:
            if wanted[_identity(question)] > 0:
                raise InputError(
                    f"nothing was forgotten: {(question.title or question.body)[:60]!r} was not "
                    f"learned with the tags {', '.join(question.tags)}, or not that many times"
                )
        counted = self.rules.counted(removed)
        for start in range(0, len(counted), BATCH):
            self._parts.counts.fold(counted[start : start + BATCH], ())
        self._spellings.fold((question.tags for question in removed), ())
        self.questions, self._model = kept[::-1], None
        self._by_text, self._indexed = {}, 0

    def _fold_waiting(self) -> None:
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        counted, parts = self.rules.counted(waiting), self._parts
        if parts.moved + len(counted) > MAX_MOVED_SHARE * (parts.counts.questions - parts.moved):
            self._model = None
        for done in range(0, len(counted), BATCH):
            try:
                delta = parts.counts.fold((), counted[done : done + BATCH])
            except InputError:  # too many tags
                parts.counts.fold(counted[:done], ())
                self.questions, self._model = self.questions[: -len(waiting)], None
                raise
            if self._delta_bytes > self._max_delta_bytes:
                self._model = None
            if self._model:
                parts.deltas.append(served := parts.counts.serve_delta(delta))
                self._delta_bytes += size_of(served)
                cast(LiveModel, self._model.model).apply(_copied(served))
        parts.moved += len(counted)
        change = tally_of((), zip((question.tags for question in waiting), repeat(True)))
        if self._model:
            self._model.follow(change)
        else:
            self._spellings.apply(change)

    def _adopt(self, questions: list[Question], parts: Parts) -> None:
        self._waiting = []
        self.questions, self._by_text, self._indexed = questions, {}, 0
        self._spellings = Spellings.of(question.tags for question in questions)
        self._serve(parts)

    def _serve(self, parts: Parts) -> None:
        model = self.live.load_model(_copied(parts.snapshot))
        for delta in parts.deltas:
            model.apply(_copied(delta))
        model.use_fit(parts.fit)
        self._parts, self._model = parts, RuledModel(model, self._spellings, self.rules)
        self._delta_bytes = sum(map(size_of, parts.deltas))
        self._max_delta_bytes = max(MIN_DELTA_BYTES, size_of(parts.snapshot))


def _identity(question: Question) -> Hashable:
    return question.title, question.body, frozenset(tag_keys(question.tags))


def _copied(arrays: Arrays) -> Arrays:
    """A model takes over the arrays that it is given."""
    return {name: array.copy() for name, array in arrays.items()}
