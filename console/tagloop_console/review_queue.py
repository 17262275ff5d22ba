"""The review queue, a page at a time, and narrowed by a tag or by words."""

import math
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tagloop.events import EventError
from tagloop.present_tags import read_present_tags
from tagloop.tags import tag_key
from tagloop_console.current import OPEN, CurrentQuestions
from tagloop_console.rendering import MAX_SHOWN, listed_title
from tagloop_console.suggesting import Suggester

MAX_PAGE = 200
_MAX_SEARCHED = 1000  # questions for one request; its cursor leads on to the rest
_SEARCH_STEP = 100

type Row = dict[str, Any]


@dataclass(frozen=True)
class ReviewQueue:
    """A question matches if it has all the `words`, and the `tag` among its chosen or present."""

    questions: CurrentQuestions
    suggester: Suggester
    words: str = ""
    tag: str = ""

    def page(self, after: str, limit: int) -> dict[str, Any]:
        """Pages follow the stored review scores, and each is sorted as the model sees it now.

        A cursor is a score and an id, so it keeps its place while questions come and go.
        """
        store, index = self.questions.ledger.store, self.questions.ledger.tables.review
        last = _read_cursor(after)
        lowest = partial(store.lowest, index, at_least=last[0])
        start = place = _count_ties(lowest, last)
        rows: list[Row] = []
        while len(rows) < limit and place < start + _MAX_SEARCHED:
            step = _SEARCH_STEP if self.words or self.tag else limit - len(rows)
            if not (ranked := lowest(step, skip=place)):
                break
            matches = self._matches([id for id, _ in ranked])
            for id, score in ranked:
                if len(rows) < limit:
                    rows += [matches[id]] if id in matches else []
                    place, after = place + 1, f"{score!r}:{id}"
        return {
            "length": store.count(index) - self._just_settled(),
            "questions": sorted(rows, key=lambda row: row["probability"]),
            "cursor": after if start < place and lowest(1, skip=place) else None,
        }

    def _matches(self, ids: list[str]) -> dict[str, Row]:
        ledger, words = self.questions.ledger, self.words.casefold().split()
        batch = []
        for id, entry in zip(ids, self.questions.get(ids), strict=True):
            if self.questions.state(entry) == OPEN:
                question = entry.question()
                text = f"{id} {question.title[:MAX_SHOWN]} {question.body[:MAX_SHOWN]}".casefold()
                if all(word in text for word in words):
                    batch.append((id, question))
        events = self.suggester.suggest_all(ledger.site, batch)
        present = read_present_tags(ledger.store, ledger.site, [id for id, _ in batch])
        return {
            id: {
                "id": id,
                "title": listed_title(question),
                "tags": event["tags"],
                "probability": max(
                    (each["probability"] for each in event["suggestions"]), default=0
                ),
            }
            for (id, question), event, has in zip(batch, events, present, strict=True)
            if not self.tag or tag_key(self.tag) in map(tag_key, [*event["tags"], *(has or ())])
        }

    def _just_settled(self) -> int:
        """How many of the queue's questions are settled on the bus, and not yet in the ledger."""
        questions = self.questions
        ids = [
            id
            for id, changes in questions.unread.items()
            if any(change.tags or change.deleted for change in changes)
        ][:MAX_PAGE]
        return sum(
            stored.review_score is not None
            and questions.state(stored) == OPEN != questions.state(now)
            for stored, now in zip(questions.ledger.get(ids), questions.get(ids), strict=True)
        )


def _read_cursor(cursor: str) -> tuple[float, str]:
    score, _, id = cursor.partition(":")
    with suppress(ValueError):
        if not math.isnan(number := float(score) if cursor else -math.inf):
            return number, id
    raise EventError("after", "not a cursor that tagloop gave")


def _count_ties(lowest: Callable[..., list[tuple[str, float]]], last: tuple[float, str]) -> int:
    """How many questions have the cursor's score, and yet do not come after it."""

    def comes_after(place: int) -> bool:
        return all((score, id) > last for id, score in lowest(1, skip=place))

    bound = 1
    while not comes_after(bound - 1):
        bound *= 2
    return bisect_left(range(bound - 1), True, bound // 2, key=comes_after)
