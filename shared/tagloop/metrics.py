"""How well chosen tags match confirmed ones."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


class TagScore(NamedTuple):
    """In how many questions a tag was true, chosen, and both."""

    tag: str
    true: int
    chosen: int
    hits: int

    @property
    def precision(self) -> float:
        return share(self.hits, self.chosen)

    @property
    def recall(self) -> float:
        return share(self.hits, self.true)

    @property
    def f1(self) -> float:
        return share(2 * self.hits, self.chosen + self.true)

    @property
    def mistakes(self) -> int:
        return self.true + self.chosen - 2 * self.hits


def share(part: float, whole: float) -> float:
    """`part / whole`, and 0 of nothing."""
    return part / whole if whole else 0.0


def score(chosen: Collection[str], true: Collection[str]) -> Score:
    """Score one question. Neither list may repeat a tag.

    >>> score(["bread"], ["bread", "yeast", "oven", "flour"])
    Score(precision=1.0, recall=0.25, f1=0.4)
    """
    hits = len(set(chosen).intersection(true))
    return Score(
        share(hits, len(chosen)), share(hits, len(true)), share(2 * hits, len(chosen) + len(true))
    )


def f1(chosen: Collection[str], true: Collection[str]) -> float:
    return score(chosen, true).f1


class RunningScores:
    """The scores of the questions added so far. Precision, recall and F1 are their means."""

    def __init__(self) -> None:
        self.questions = 0
        self._precision = self._recall = self._f1 = self._squared_count_error = 0.0
        self._true: Counter[str] = Counter()
        self._chosen: Counter[str] = Counter()
        self._hits: Counter[str] = Counter()

    def add(self, chosen: Collection[str], true: Collection[str]) -> None:
        question = score(chosen, true)
        self.questions += 1
        self._precision += question.precision
        self._recall += question.recall
        self._f1 += question.f1
        self._squared_count_error += (len(chosen) - len(true)) ** 2
        self._true.update(true)
        self._chosen.update(chosen)
        self._hits.update(set(chosen).intersection(true))

    @property
    def precision(self) -> float:
        return share(self._precision, self.questions)

    @property
    def recall(self) -> float:
        return share(self._recall, self.questions)

    @property
    def f1(self) -> float:
        return share(self._f1, self.questions)

    @property
    def count_mse(self) -> float:
        """The mean squared error of the number of tags."""
        return share(self._squared_count_error, self.questions)

    @property
    def micro_f1(self) -> float:
        return share(2 * self._hits.total(), self._true.total() + self._chosen.total())

    @property
    def macro_f1(self) -> float:
        """The mean F1 of every tag that was true or chosen."""
        tags = self.tags()
        return share(sum(tag.f1 for tag in tags), len(tags))

    def tags(self) -> list[TagScore]:
        """Every tag that was true or chosen, commonest first."""
        names = sorted(self._true | self._chosen, key=lambda tag: (-self._true[tag], tag))
        return [TagScore(tag, self._true[tag], self._chosen[tag], self._hits[tag]) for tag in names]

    def worst_tags(self, limit: int) -> list[TagScore]:
        """The tags most often missed or wrongly chosen, weighted by how poor their F1 is."""
        flawed = [tag for tag in self.tags() if tag.mistakes]
        return sorted(flawed, key=lambda tag: -tag.mistakes * (1 - tag.f1) ** 2)[:limit]
