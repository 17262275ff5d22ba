"""What a tagger returns, made to read well in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagloop.notebook import MAX_ROWS, html_table
from tagloop.suggestions import Evidence, Prediction

COLUMNS_SHOWN = 12


class ExplainedSuggestion(NamedTuple):
    tag: str
    probability: float
    words: list[str]  # the words that did most for the tag, as the author spelt them
    name_appears: bool  # whether the question has the tag's name in it


class SimilarQuestion(NamedTuple):
    title: str
    body: str
    tags: list[str]
    similarity: float  # the cosine of the two questions' vectors; 1 is the same meaning


class ExplainedPrediction(Prediction):
    """A prediction whose suggestions say why they were made."""

    _explained: list[ExplainedSuggestion]
    similar: list[SimilarQuestion]  # nearest first; empty without an encoder

    @classmethod
    def of(
        cls, prediction: Prediction, evidence: Sequence[Evidence], similar: list[SimilarQuestion]
    ) -> Self:
        explained = cls(*prediction)
        explained.similar = similar
        pairs = zip(prediction.suggestions, evidence, strict=True)
        explained._explained = [ExplainedSuggestion(*each, *why) for each, why in pairs]
        return explained

    @property
    def suggestions(self) -> list[ExplainedSuggestion]:  # type: ignore[override]
        return self._explained


class Predictions(list[Prediction]):
    """A list with a prediction for each question."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        rows = [
            (number, each.tags, [_summary(*suggestion) for suggestion in each.suggestions])
            for number, each in enumerate(self[:MAX_ROWS])
        ]
        return html_table(("", "tags", "suggestions"), rows, len(self))


def _summary(tag: str, probability: float, words: Sequence[str] = (), *_: object) -> str:
    return f"{tag} {probability:.2f}" + (f" ({' '.join(words)})" if words else "")


@dataclass(frozen=True, eq=False)
class Scores:
    """Probabilities, with a row for each question and a column for each of `tags`."""

    matrix: NDArray[np.float64]
    tags: list[str]

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame(self.matrix, columns=self.tags)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.matrix, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Scores({len(self.matrix):,} questions, {len(self.tags):,} tags)"

    def _repr_html_(self) -> str:
        first = self.matrix[:MAX_ROWS]
        shown = np.sort(np.argsort(-first.max(axis=0, initial=0), kind="stable")[:COLUMNS_SHOWN])
        rows = [(number, *row) for number, row in enumerate(first[:, shown].tolist())]
        table = html_table(["", *(self.tags[column] for column in shown)], rows, len(self.matrix))
        return f"{table}<p>{len(shown):,} of {len(self.tags):,} tags</p>"
