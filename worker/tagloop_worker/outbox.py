"""Puts each prediction event on the topics that want it."""

from collections.abc import Sequence
from itertools import compress

import msgspec

from tagloop.bus import Message
from tagloop.events import event_key
from tagloop.predictor import Answer
from tagloop.settings import Route, Settings
from tagloop.suggestions import Prediction

_encode = msgspec.json.Encoder().encode  # orjson keeps kilobytes for each small result


class Outbox:
    """The messages of one batch, by topic."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.messages: dict[str, list[Message]] = {}

    def add(self, topic: str, messages: list[Message]) -> None:
        if messages:
            self.messages.setdefault(topic, []).extend(messages)

    def add_all(self, other: Outbox) -> None:
        for topic, messages in other.messages.items():
            self.add(topic, messages)

    def add_answers(self, site: str, answers: Sequence[Answer]) -> None:
        topics = self._settings.topics
        messages: list[Message] = [
            (event_key(site, answer.id or ""), _encode(answer.event(site))) for answer in answers
        ]
        self.add(topics.predictions, messages)
        in_review = [answer.review_score is not None for answer in answers]
        self.add(topics.review, list(compress(messages, in_review)))
        routes: dict[str, list[Route]] = {}
        for route in self._settings.routes:
            if route.site in (None, site):
                routes.setdefault(route.topic, []).append(route)
        for topic, ways in routes.items():
            self.add(
                topic,
                [
                    message
                    for message, answer in zip(messages, answers, strict=True)
                    if any(_takes(route, answer.prediction) for route in ways)
                ],
            )


def _takes(route: Route, prediction: Prediction) -> bool:
    least = route.min_probability
    if least is None:
        tags = prediction.tags
    else:
        ranked = zip(prediction.ranked, prediction.probabilities, strict=True)
        tags = [tag for tag, probability in ranked if probability >= least]
    return any(map(route.matches_tag, tags))
