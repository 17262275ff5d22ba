"""Predictions from each site's current model, for many threads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagloop.asking import PLAIN_ASK, Ask
from tagloop.predictor import Predictor
from tagloop.questions import Text
from tagloop.registry.cache import ModelCache
from tagloop.settings import Settings

type Event = dict[str, Any]

_SHORT_TEXT = 20_000  # characters that take well under a millisecond


class Asked(NamedTuple):
    site: str
    id: str | None
    text: Text
    ask: Ask
    may_see_others: bool = False  # whether an explanation may show other questions


@dataclass(frozen=True)
class Suggester:
    settings: Settings
    models: ModelCache

    def suggest(self, site: str, question_id: str | None, text: Text, explain: bool) -> Event:
        return self.suggest_all(site, [(question_id, text)], explain, similar=explain)[0]

    def suggest_at_once(self, asked: Asked, explain: bool) -> Event | None:
        """Answer if that takes less than a hand-over to a thread would, or else return None."""
        site, question_id, text, ask, _ = asked
        if explain or ask.exclude or len(text.title) + len(text.body) > _SHORT_TEXT:
            return None
        with self.models.borrow_at_once(site) as live:
            if live is None or live.ruled.has_encoder:
                return None
            predictor = Predictor(site, self.settings.site(site), live)
            return predictor.events([(question_id, text)], ask=ask)[0]

    def suggest_each(self, batch: Sequence[Asked], explain: bool) -> list[Event]:
        """Answer in order. Questions for one site that ask alike go to its model together."""
        alike: dict[tuple[str, Ask, bool], list[tuple[str | None, Text]]] = {}
        for site, question_id, text, ask, may_see in batch:
            alike.setdefault((site, ask, may_see), []).append((question_id, text))
        events = {
            (site, ask, may_see): iter(
                self.suggest_all(site, questions, explain, ask, explain and may_see)
            )
            for (site, ask, may_see), questions in alike.items()
        }
        return [next(events[asked.site, asked.ask, asked.may_see_others]) for asked in batch]

    def suggest_all(
        self,
        site: str,
        batch: Sequence[tuple[str | None, Text]],
        explain: bool = False,
        ask: Ask = PLAIN_ASK,
        similar: bool = False,
    ) -> list[Event]:
        with self.models.borrow(site) as live:
            predictor = Predictor(site, self.settings.site(site), live, self.models.failure(site))
            return predictor.events(batch, explain=explain, similar=similar, ask=ask)

    def known_tags(self, site: str) -> dict[str, int]:
        """The tags that a moderator may want, with how many questions have each."""
        with self.models.borrow(site) as live:
            if live is None:
                return {}
            known = live.ruled.known
            return {known.spell(key): uses for key, uses in known.suggestible.items()}
