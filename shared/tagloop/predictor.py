"""The one way from a question to its prediction event, for the worker, the API and commands."""

import logging
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct, to_builtins

from tagloop.asking import PLAIN_ASK, Ask
from tagloop.errors import UnavailableError
from tagloop.questions import Text
from tagloop.registry.live_model import SiteModel
from tagloop.settings import SiteSettings
from tagloop.suggestions import Prediction
from tagloop.track_records.verdicts import NO_RECORDS

log = logging.getLogger(__name__)

NO_PREDICTION = Prediction([], [], 0)
SPOT_CHECKS = 20  # One in this many questions with a confident tag is reviewed all the same.


class Suggested(Struct, gc=False):
    tag: str
    probability: float


class PredictionEvent(Struct, gc=False, omit_defaults=True):
    """A prediction as it is published. `model` is None for a site without one."""

    site: str
    id: str | None
    tags: list[str]
    model: str | None
    suggestions: list[Suggested]
    error: str | None = None
    confident: list[str] | None = None


class Answer(Struct, gc=False):
    """All that follows from asking about one question."""

    id: str | None
    prediction: Prediction
    model: str | None
    review_score: float | None  # None if the question needs no review
    confident: list[str] | None = None
    error: str | None = None

    def event(self, site: str) -> PredictionEvent:
        """Made when it is needed, since a batch's events would crowd the processor's cache."""
        ranked, probabilities, chosen, limit = self.prediction
        suggestions = [*map(Suggested, ranked[:limit], probabilities, strict=False)]
        if 0 < chosen < len(ranked) and probabilities[chosen - 1] < probabilities[chosen]:
            # A group made a less probable tag one of the chosen.
            suggestions = [Suggested(*suggestion) for suggestion in self.prediction.suggestions]
        return PredictionEvent(
            site, self.id, ranked[:chosen], self.model, suggestions, self.error, self.confident
        )


def _is_spot_check(site: str, id: str | None) -> bool:
    """By the id, so that an edit or a repeat of a question is treated alike."""
    return zlib.crc32(f"{site}:{id}".encode()) % SPOT_CHECKS == 0


class Predictor:
    """A site's model with its settings, for one batch or command.

    `live` is None while the site has no model, or has one that is `unreadable` for the reason
    given. A question that cannot be answered gets an event with an `error`, and needs review.
    """

    def __init__(
        self,
        site: str,
        settings: SiteSettings,
        live: SiteModel | None,
        unreadable: str | None = None,
    ) -> None:
        self.site = site
        self.settings = settings
        self.live = live
        self.error = unreadable  # the latest one
        self.error_may_pass = unreadable is not None  # whether it is worth asking again soon
        uses_records = settings.auto_threshold is not None
        self._records = live.records.get(live.rules) if live and uses_records else NO_RECORDS

    def events(
        self,
        batch: Sequence[tuple[str | None, Text]],
        *,
        explain: bool = False,
        similar: bool = False,
        ask: Ask = PLAIN_ASK,
    ) -> list[dict[str, Any]]:
        """A prediction event for each id and text. `explain` adds evidence to the suggestions.

        On a site with an encoder, `similar` adds other questions, and so is not for every asker.
        """
        ids, questions = [id for id, _ in batch], [question for _, question in batch]
        answers = self.answer(ids, questions, ask)
        events: list[dict[str, Any]] = to_builtins([each.event(self.site) for each in answers])
        if explain:
            for question, event in zip(questions, events, strict=True):
                self._explain(question, event["suggestions"])
        if similar and self.live and self.live.ruled.has_encoder:
            with suppress(UnavailableError):  # Suggestions go on while the store is away.
                for (id, question), event in zip(batch, events, strict=True):
                    if "error" not in event:
                        event["similar"] = self.live.similar(question, id)
        return events

    def answer(
        self, ids: Sequence[str | None], questions: Sequence[Text], ask: Ask = PLAIN_ASK
    ) -> list[Answer]:
        """An answer for each question, in order."""
        site, version = self.site, self.live.version if self.live else None
        auto_threshold, review_threshold = (
            self.settings.auto_threshold,
            self.settings.review_threshold,
        )
        answers = []
        for id, prediction in zip(ids, self._predict(questions, ask), strict=True):
            if isinstance(prediction, str):
                answers.append(self.no_answer(id, prediction))
                continue
            _, probabilities, chosen, _ = prediction
            best = probabilities[0] if probabilities else 0.0
            needs_review, confident = best < review_threshold or not chosen, None
            if auto_threshold is not None:
                # Only chosen tags: a bot must not put two categories on a site that allows one.
                confident = self._records.confident(prediction.tags, probabilities, auto_threshold)
                needs_review = needs_review or not confident or _is_spot_check(site, id)
            answers.append(
                Answer(id, prediction, version, best if needs_review else None, confident)
            )
        return answers

    def no_answer(self, id: str | None, error: str | None = None) -> Answer:
        """An empty answer: with an `error` for review, or else for a question that is gone."""
        version = self.live.version if self.live else None
        confident: list[str] | None = None if self.settings.auto_threshold is None else []
        return Answer(id, NO_PREDICTION, version, 0.0 if error else None, confident, error)

    def _predict(self, questions: Sequence[Text], ask: Ask) -> Sequence[Prediction | str]:
        """For each question its prediction, or else an error, so that it holds up no other."""
        if self.live is None or not questions:
            return [self.error or NO_PREDICTION] * len(questions)
        try:
            return self.live.ruled.predict(questions, self.settings.max_tags, ask)
        except Exception as failure:
            if len(questions) == 1:
                if self.error is None:
                    log.exception("site %r: the model failed on a question", self.site)
                # The exception's own message could quote a question, so it stays in the log.
                self.error = f"the model failed on this question ({type(failure).__name__})"
                self.error_may_pass |= isinstance(failure, MemoryError | OSError)
                return [self.error]
        return [self._predict([question], ask)[0] for question in questions]

    def _explain(self, question: Text, suggestions: list[dict[str, Any]]) -> None:
        if self.live and suggestions:
            evidence = self.live.ruled.explain(question, [each["tag"] for each in suggestions])
            for suggestion, why in zip(suggestions, evidence, strict=True):
                suggestion.update(why._asdict())
