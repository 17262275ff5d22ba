"""Finds the test questions that are also in the training set, and so prove nothing."""

import unicodedata
from collections.abc import Iterator, Sequence

from tagloop.questions import Text


def in_training(train: Sequence[Text], test: Sequence[Text]) -> frozenset[int]:
    """The places of test questions that have a training question's text, or are an edit of one.

    An edit has the same id, and the same title or body. An id alone proves nothing, since two files
    may each number their rows from 1.
    """
    places: dict[tuple[str, ...], list[int]] = {}
    for place, question in enumerate(test):
        for mark in _marks(question):
            places.setdefault(mark, []).append(place)
    return frozenset(
        place for question in train for mark in _marks(question) for place in places.pop(mark, ())
    )


def _marks(question: Text) -> Iterator[tuple[str, ...]]:
    title, body = _plain(question.title), _plain(question.body)
    yield (f"{title} {body}".strip(),)
    if id := getattr(question, "id", None):
        yield from ((id, field, text) for field, text in (("title", title), ("body", body)) if text)


def _plain(text: str) -> str:
    """Saving a file again changes white space, and a model does not see case."""
    return unicodedata.normalize("NFC", " ".join(text.casefold().split()))
