"""What every method returns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.collector import without_collections
from tagloop.notebook import html_table

SUGGESTIONS = 5
SIMILAR = 5  # how many similar questions an explanation shows
PLACES = 4  # the decimal places of a probability
_MANY = 100  # Fewer predictions than this seldom set off the collector of cycles.


class Suggestion(NamedTuple):
    tag: str
    probability: float


class Prediction(NamedTuple):
    """One question's best tags: the `chosen` ones that are proposed, and then the others.

    Each part is best first. The first `limit` tags are the suggestions.
    """

    ranked: list[str]
    probabilities: list[float]
    chosen: int
    limit: int = SUGGESTIONS

    @property
    def tags(self) -> list[str]:
        return self.ranked[: self.chosen]

    @property
    def suggestions(self) -> list[Suggestion]:
        """Best first, even where a group made a less probable tag one of the chosen."""
        suggestions = map(Suggestion, self.ranked[: self.limit], self.probabilities, strict=False)
        return sorted(suggestions, key=lambda suggestion: -suggestion.probability)

    def __repr__(self) -> str:
        return f"Prediction(tags={self.tags}, suggestions={self.suggestions})"

    def _repr_html_(self) -> str:
        suggestions = self.suggestions
        header = ["chosen", *(suggestions[0] if suggestions else Suggestion)._fields]
        rows = [("✓" * (each.tag in self.tags), *each) for each in suggestions]
        return html_table(header, rows)


class Evidence(NamedTuple):
    """Why a tag was suggested: the words that did most, as the author spelt them."""

    words: list[str]
    name_appears: bool


class Neighbour(NamedTuple):
    """A confirmed question that means much the same as an asked one."""

    id: str  # empty if it was learned without one
    text_key: int
    similarity: float  # the cosine of their vectors


class SuggestionBatch(NamedTuple):
    """A row for each question, best tag first, `max(SUGGESTIONS, max_tags)` wide."""

    names: Sequence[str]
    ranked: NDArray[np.int32]  # indexes into `names`; -1 pads a short row
    probabilities: NDArray[np.float64]  # rounded to `PLACES`
    chosen: NDArray[np.int32]  # how many of the row's tags are proposed

    def predictions(self, spelling: Mapping[str, str] | None = None) -> list[Prediction]:
        """The rows as Python values. `spelling` replaces the names that it has."""
        return (_predictions if len(self.chosen) < _MANY else _many_predictions)(self, spelling)


def _predictions(batch: SuggestionBatch, spelling: Mapping[str, str] | None) -> list[Prediction]:
    names, ranked, probabilities, chosen = batch
    predictions, own_probabilities, counts = [], probabilities.tolist(), chosen.tolist()
    for row, numbers in enumerate(ranked.tolist()):
        tags: list[str] = []
        own = own_probabilities[row]
        for number in numbers:
            if number < 0:
                del own[len(tags) :]
                break
            name = names[number]
            tags.append(spelling.get(name, name) if spelling else name)
        # A named tuple's own constructor takes twice as long.
        predictions.append(tuple.__new__(Prediction, (tags, own, counts[row], SUGGESTIONS)))
    return predictions


_many_predictions = without_collections(_predictions)
