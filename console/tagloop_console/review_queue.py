"""The review queue, a page at a time, and narrowed by a tag or by words."""

from bisect import bisect_right
from dataclasses import dataclass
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

Row = dict[str, Any]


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
        length = store.count(index)
        start = place = self._place_after(after, length)
        rows: list[Row] = []
        while len(rows) < limit and place < start + _MAX_SEARCHED:
            step = _SEARCH_STEP if self.words or self.tag else limit - len(rows)
            if not (ranked := store.lowest(index, step, skip=place)):
                break
            matches = self._matches([id for id, _ in ranked])
            for id, score in ranked:
                if len(rows) < limit:
                    rows += [matches[id]] if id in matches else []
                    place, after = place + 1, f"{score!r}:{id}"
        return {
            "length": length - self._just_settled(),
            "questions": sorted(rows, key=lambda row: row["probability"]),
            "cursor": after if start < place < length else None,
        }

    def _place_after(self, cursor: str, length: int) -> int:
        if not cursor:
            return 0
        score, _, id = cursor.partition(":")
        try:
            wanted = (float(score), id)
        except ValueError:
            raise EventError("after", "not a cursor that tagloop gave") from None
        ledger = self.questions.ledger

        def rank_at(place: int) -> tuple[float, str]:
            found = ledger.store.lowest(ledger.tables.review, 1, skip=place)
            return (found[0][1], found[0][0]) if found else (float("inf"), "")

        return bisect_right(range(length), wanted, key=rank_at)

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
