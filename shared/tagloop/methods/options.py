"""What can be chosen about a method, besides its name."""

from dataclasses import dataclass, fields
from typing import Any

from tagloop.errors import InputError

LEARNED_COUNTS = ("linear", "logistic", "svm")
COUNTS = ("expected", "true", *LEARNED_COUNTS)
VOCABULARIES = ("all", "frequent", "bm25")
TITLES = ("boosted", "apart", "merged")


@dataclass(frozen=True)
class Options:
    """How many tags to propose, and which words the classic methods see.

    >>> Options(count=0)
    Traceback (most recent call last):
    tagloop.errors.InputError: count: expected a whole number from 1, got 0
    """

    count: str | int = "expected"  # one of COUNTS, or a fixed number
    clip: bool = False  # a learned count sees whether a word occurs, not how often
    vocabulary: str | None = None  # one of VOCABULARIES; None is the method's own choice
    vocabulary_size: int | None = None
    bm25_share: float = 0.5
    purify: bool = True
    title: str = "boosted"

    def __post_init__(self) -> None:
        if isinstance(self.count, str):
            _check_choice("count", self.count, COUNTS)
        else:
            _check_positive("count", self.count)
        if self.vocabulary is not None:
            _check_choice("vocabulary", self.vocabulary, VOCABULARIES)
        if self.vocabulary_size is not None:
            _check_positive("vocabulary_size", self.vocabulary_size)
        _check_choice("title", self.title, TITLES)
        if not (isinstance(self.bm25_share, int | float) and 0 < self.bm25_share <= 1):
            raise InputError(f"bm25_share: expected above 0 and up to 1, got {self.bm25_share!r}")
        if self.bm25_share != Options.bm25_share and self.vocabulary != "bm25":
            raise InputError("bm25_share: applies only to the bm25 vocabulary")
        if self.clip and self.count not in LEARNED_COUNTS:
            raise InputError(f"clip: applies only to a count by {', '.join(LEARNED_COUNTS)}")

    @classmethod
    def of(cls, **options: Any) -> Options:
        """From a caller's keywords, with a clear error for an unknown one."""
        known = tuple(field.name for field in fields(cls))
        for name in options:
            _check_choice("option", name, known)
        return cls(**options)

    def without_unused_vocabulary(self) -> Options:
        """For a method with terms of its own, where only a learned count reads the vocabulary."""
        return self if self.count in LEARNED_COUNTS else Options(count=self.count)


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(choices)}, got {value!r}")


def _check_positive(name: str, value: object) -> None:
    if type(value) is not int or value < 1:
        raise InputError(f"{name}: expected a whole number from 1, got {value!r}")
