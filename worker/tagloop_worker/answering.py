"""A site's questions to predictions, and those to the topics that want them."""

import logging
from collections.abc import Sequence

from tagloop.bus import Message
from tagloop.events import encode_prediction, event_key
from tagloop.methods.interface import Model
from tagloop.questions import Question
from tagloop.settings import Route, Settings
from tagloop.suggestions import Prediction
from tagloop_worker import metrics

log = logging.getLogger(__name__)

NO_PREDICTION = Prediction([], [], 0)


def predict(model: Model | None, questions: Sequence[Question], max_tags: int) -> list[Prediction]:
    """A question that the model fails on gets no tags, so that it cannot block its partition."""
    if model is None or not questions:
        return [NO_PREDICTION] * len(questions)
    try:
        return model.predict(questions, max_tags).predictions()
    except Exception:
        if len(questions) > 1:
            return [predict(model, [question], max_tags)[0] for question in questions]
        log.exception("the model failed on a question, which gets no tags")
        metrics.FAILURES.inc()
        return [NO_PREDICTION]


class Outbox:
    """The messages of one batch, by topic."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.messages: dict[str, list[Message]] = {}

    def add(self, topic: str, messages: list[Message]) -> None:
        if messages:
            self.messages.setdefault(topic, []).extend(messages)

    def add_predictions(
        self, site: str, ids: Sequence[str], predictions: Sequence[Prediction], model: str | None
    ) -> None:
        own, topics = self._settings.site(site), self._settings.topics
        auto_threshold, review_threshold = own.auto_threshold, own.review_threshold
        messages: list[Message] = [
            (event_key(site, id), encode_prediction(site, id, prediction, model, auto_threshold))
            for id, prediction in zip(ids, predictions, strict=True)
        ]
        pairs = list(zip(messages, predictions, strict=True))
        self.add(topics.predictions, messages)
        self.add(
            topics.review,
            [
                message
                for message, (_, probabilities, _) in pairs
                if (probabilities[0] if probabilities else 0.0) < review_threshold
            ],
        )
        routes: dict[str, list[Route]] = {}
        for route in self._settings.routes:
            if route.site in (None, site):
                routes.setdefault(route.topic, []).append(route)
        for topic, ways in routes.items():
            self.add(
                topic,
                [
                    message
                    for message, prediction in pairs
                    if any(_takes(route, prediction) for route in ways)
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
