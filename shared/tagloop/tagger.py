"""Tagging as a library, with no server."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self, cast

import numpy as np

from tagloop import methods
from tagloop.asking import PLAIN_ASK, Ask
from tagloop.encoders.loading import absolute_name
from tagloop.errors import InputError
from tagloop.histories.fields import check_columns
from tagloop.library import inputs, saving
from tagloop.library.learner import Learner, LiveLearner
from tagloop.library.results import ExplainedPrediction, Predictions, Scores
from tagloop.methods.interface import LiveMethod
from tagloop.methods.options import Options
from tagloop.questions import Question
from tagloop.rules import NO_RULES, Rules
from tagloop.rules.model import CANDIDATES


class Tagger:
    """Suggests tags after the example of tagged questions, and goes on learning.

    Rows are a pandas or Polars frame, or any iterable of mappings, strings or pairs of text and
    tags. `options` are the fields of `Options`.

    >>> tagger = Tagger()
    >>> tagger.learn([
    ...     {"title": "Why did my bread collapse?", "tags": ["bread"]},
    ...     {"title": "How long do I boil an egg?", "tags": ["eggs"]},
    ... ])
    >>> tagger.suggest(["My bread is too dense"])[0].tags
    ['bread']
    """

    def __init__(
        self,
        method: str = methods.DEFAULT,
        *,
        language: str = "english",
        encoder: str | os.PathLike[str] | None = None,
        max_tags: int = 5,
        rules: Rules = NO_RULES,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        **options: Any,
    ) -> None:
        if type(max_tags) is not int or max_tags < 1:
            raise InputError(f"max_tags: expected a whole number from 1, got {max_tags!r}")
        self.max_tags = max_tags
        self._method_name, self._language = method, language
        self._options = Options.of(**options)
        self._named = check_columns(columns)
        name = os.fspath(encoder) if isinstance(encoder, os.PathLike) else encoder
        chosen = methods.method(method, language, self._options, name)
        self.encoder = name and absolute_name(name)
        if method in methods.LIVE_NAMES and self._options == Options():
            self._learner: Learner = LiveLearner(cast(LiveMethod, chosen), _check_rules(rules))
        else:
            self._learner = Learner(chosen, _check_rules(rules))

    @classmethod
    def train(cls, history: Any, method: str = methods.DEFAULT, **settings: Any) -> Self:
        """Learn from a whole history, oldest first, and fit. `settings` are those of `Tagger`."""
        tagger = cls(method, **settings)
        questions = tagger._tagged(history)
        if not any(tagger.rules.canonical(question.tags) for question in questions):
            but = " that are not ignored" if questions else ""
            raise InputError(f"the history has no question with tags{but}")
        tagger._learner.train(questions)
        return tagger

    def learn(self, rows: Any) -> None:
        """Count more questions, at a cost that follows their number. Untagged ones are left."""
        self._live("learn").learn(self._tagged(rows))

    def forget(self, rows: Any) -> None:
        """Take learned questions out of the counts. If one was never learned, change nothing."""
        self._live("forget").forget(self._tagged(rows))

    def refit(self) -> None:
        """Fit again to the questions learned. The tagger is then as `train` would make it."""
        self._learner.train(self._learner.questions)

    def suggest(
        self,
        questions: Any,
        *,
        limit: int | None = None,
        exclude: Iterable[str] | None = None,
        chosen: Iterable[str] | None = None,
        explain: bool = False,
    ) -> Predictions:
        """One prediction for each question, in order.

        Each has up to `limit` suggestions (5), and none that matches `exclude`. Tags in `chosen`
        are those that the author has picked: they are left out, and count towards `max_tags`.
        `explain` adds to each suggestion the words that did most for it, and, with an encoder,
        to each prediction the `similar` questions.
        """
        is_plain = limit is None and exclude is None and chosen is None
        ask = PLAIN_ASK if is_plain else Ask.checked(limit, exclude, chosen)
        if self._options.count == "true":
            batch = inputs.tagged_of(inputs.records_of(questions), self._named, join=False)
        else:
            batch = inputs.texts_of(questions, self._named)
        model = (self._live("explain") if explain else self._learner).model()
        predictions = model.predict(batch, self.max_tags, ask)
        if not explain:
            return Predictions(predictions)
        return Predictions(
            ExplainedPrediction.of(
                each,
                model.explain(question, [s.tag for s in each.suggestions]),
                self._live("explain").similar(question),
            )
            for question, each in zip(batch, predictions, strict=True)
        )

    def scores(self, questions: Any) -> Scores:
        """The probability of each of `tags` for each question; 0 for all but its best 16."""
        predictions, tags = self.suggest(questions, limit=CANDIDATES), self.tags
        columns = {tag: column for column, tag in enumerate(tags)}
        matrix = np.zeros((len(predictions), len(tags)))
        for row, prediction in zip(matrix, predictions, strict=True):
            row[[columns[tag] for tag in prediction.ranked]] = prediction.probabilities
        return Scores(matrix, tags)

    @property
    def tags(self) -> list[str]:
        """The tags that can be suggested, in alphabetical order."""
        known = self._learner.model().known
        return [known.spelling.get(key, key) for key in sorted(known.suggestible)]

    @property
    def questions(self) -> int:
        """How many tagged questions have been learned."""
        return len(self._learner.questions)

    @property
    def rules(self) -> Rules:
        """The tag rules. New ones hold at once; a change of synonyms or ignored tags refits."""
        return self._learner.rules

    @rules.setter
    def rules(self, rules: Rules) -> None:
        self._learner.use_rules(_check_rules(rules))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the questions that it has learned. The write is atomic."""
        learner, columns = self._learner, dict[str, list[str]]()
        for field, column in self._named:
            columns.setdefault(field, []).append(column)
        defaults = asdict(Options())
        description = saving.Description(
            self._method_name,
            self._language,
            self.max_tags,
            {
                name: value
                for name, value in asdict(self._options).items()
                if value != defaults[name]
            },
            columns,
            self.rules.as_json(),
            self.questions,
            encoder=self.encoder,
        )
        parts = None
        if isinstance(learner, LiveLearner):
            description.signature, parts = learner.live.signature, learner.parts()
        saving.write(path, description, learner.questions, parts)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, encoder: str | os.PathLike[str] | None = None
    ) -> Self:
        """Read a saved tagger. One from another release is trained again from its questions.

        `encoder` takes the place of the saved one. If its weights differ, that too trains again.
        """
        with saving.opened(path) as file:
            saved, questions = file.description, file.questions()
            tagger = cls(
                saved.method,
                language=saved.language,
                encoder=encoder or saved.encoder,
                max_tags=saved.max_tags,
                rules=Rules.from_json(saved.rules).checked(),
                columns=saved.columns,
                **saved.options,
            )
            learner = tagger._learner
            if isinstance(learner, LiveLearner) and saved.signature == learner.live.signature:
                learner.restore(questions, file.parts(learner.live))
                return tagger
        if questions:
            learner.train(questions)
        return tagger

    def __repr__(self) -> str:
        return f"<Tagger: {self._method_name} method, {self.questions:,} questions>"

    def _tagged(self, rows: Any) -> list[Question]:
        records = inputs.records_of(rows)
        if not self.questions:
            inputs.check_columns_used(records, self._named)
        questions = inputs.tagged_of(records, self._named)
        if not any(question.tags for question in questions):
            inputs.check_tags_column(records, self._named)
        return [question for question in questions if question.tags]

    def _live(self, doing: str) -> LiveLearner:
        if not isinstance(self._learner, LiveLearner):
            raise InputError(
                f"only the methods {', '.join(methods.LIVE_NAMES)}, without options, can {doing}"
            )
        return self._learner


def _check_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise InputError(f"rules: expected tagloop.Rules, got {type(rules).__name__}")
    return rules
