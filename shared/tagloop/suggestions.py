"""What every method returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SUGGESTIONS = 5


class Suggestion(NamedTuple):
    tag: str
    probability: float


class Prediction(NamedTuple):
    """One question's best tags, best first, of which the first `chosen` are proposed."""

    ranked: list[str]
    probabilities: list[float]
    chosen: int

    @property
    def tags(self) -> list[str]:
        return self.ranked[: self.chosen]

    @property
    def suggestions(self) -> list[Suggestion]:
        return list(map(Suggestion, self.ranked[:SUGGESTIONS], self.probabilities))


class Evidence(NamedTuple):
    """Why a tag was suggested: the words that did most, as the author spelt them."""

    words: list[str]
    name_appears: bool


@dataclass(frozen=True)
class SuggestionBatch:
    """A row for each question, best tag first, `max(SUGGESTIONS, max_tags)` wide."""

    names: Sequence[str]
    ranked: NDArray[np.int32]  # indexes into `names`; -1 pads a short row
    probabilities: NDArray[np.float32]
    chosen: NDArray[np.int32]  # how many of the row's tags are proposed

    def predictions(self) -> list[Prediction]:
        """The rows as Python values, with probabilities to four places."""
        if not self.names:
            return [Prediction([], [], 0) for _ in self.chosen]
        names, width = self.names, self.ranked.shape[1]
        tags = [names[tag] for tag in self.ranked.ravel().tolist()]
        ranked = [tags[start : start + width] for start in range(0, len(tags), width)]
        probabilities = self.probabilities.astype(np.float64).round(4).tolist()
        for row in np.flatnonzero(self.ranked[:, -1] < 0).tolist():
            length = self.ranked[row].argmin()
            del ranked[row][length:], probabilities[row][length:]
        return list(
            map(Prediction._make, zip(ranked, probabilities, self.chosen.tolist(), strict=True))
        )
