"""Stemmed words of questions: as keys for kernels, or as strings."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray

from tagloop.errors import InputError
from tagloop.kernels import Bounds, Bytes, Keys, bounds_of
from tagloop.keyindex import KeyIndex
from tagloop.questions import Text
from tagloop.text.characters import character_kinds
from tagloop.text.normalize import normalize
from tagloop.text.scan import hash_stems, scan, spell

# Stored counts are rebuilt when this changes. Raise the number if any text would give other terms.
ANALYZER = f"1+stemmer-{Stemmer.version()}"
NO_STEMMING = "none"
_LONGEST_STEMMED = 64
_MOST_REMEMBERED = 1_000_000


class Words(NamedTuple):
    """The keys of stems in reading order. Texts alternate: a title, then its body."""

    keys: Keys
    bounds: Bounds


class _Stems:
    """Stems each distinct word once. A stemmer is not thread-safe, so a thread has its own."""

    def __init__(self, language: str) -> None:
        check_language(language)
        self._stemmer = None if language == NO_STEMMING else Stemmer.Stemmer(language, 0)
        self._forms = KeyIndex()
        self._keys = np.empty(0, np.uint64)

    def spellings(self, text: Bytes, spans: NDArray[np.int64]) -> list[str]:
        forms = spell(text, spans).tobytes().decode().split("\n")[:-1]
        if self._stemmer is None:
            return forms
        stem = self._stemmer.stemWord
        return [form if len(form) > _LONGEST_STEMMED else stem(form) for form in forms]

    def keys(self, text: Bytes, forms: Keys, spans: NDArray[np.int64]) -> Keys:
        if self._forms.size > _MOST_REMEMBERED:
            self._forms = KeyIndex()
        try:
            return self._look_up(text, forms, spans)
        except BaseException:
            self._forms = KeyIndex()  # or an interrupt would leave words without their stems
            raise

    def _look_up(self, text: Bytes, forms: Keys, spans: NDArray[np.int64]) -> Keys:
        known = self._forms.size
        rows = self._forms.add(forms)
        if self._forms.size > known:
            new = np.flatnonzero(rows >= known)
            examples = np.empty(self._forms.size - known, np.int64)
            examples[rows[new] - known] = new
            lines = "\n".join(self.spellings(text, spans[examples])) + "\n"
            if len(self._keys) < self._forms.size:
                self._keys = np.resize(self._keys, 2 * self._forms.size)
            self._keys[known : self._forms.size] = hash_stems(
                np.frombuffer(lines.encode(), np.uint8), len(examples)
            )
        return self._keys.take(rows)


class _ThreadStems(threading.local):
    def __init__(self) -> None:
        self._by_language: dict[str, _Stems] = {}

    def __getitem__(self, language: str) -> _Stems:
        if language not in self._by_language:
            self._by_language[language] = _Stems(language)
        return self._by_language[language]


_stems = _ThreadStems()


def check_language(language: str) -> None:
    languages = [*Stemmer.algorithms(), NO_STEMMING]
    if language not in languages:
        raise InputError(f"unknown language {language!r}; choose from {', '.join(languages)}")


def _scan(questions: Sequence[Text]) -> tuple[Bytes, Keys, NDArray[np.int64], Bounds]:
    texts = [normalize(text) for question in questions for text in (question.title, question.body)]
    text = np.frombuffer(b"".join(texts), np.uint8)
    return text, *scan(text, bounds_of(list(map(len, texts))), character_kinds())


def word_keys(questions: Sequence[Text], language: str) -> Words:
    text, forms, spans, bounds = _scan(questions)
    return Words(_stems[language].keys(text, forms, spans), bounds)


def words(questions: Sequence[Text], language: str | None) -> list[tuple[list[str], list[str]]]:
    """The words of each title and body; stemmed, unless `language` is None.

    >>> from tagloop.questions import Question
    >>> words([Question("Sorting a vector<int>", "<p>In C++17</p>")], "english")
    [(['sort', 'a', 'vector', 'int'], ['in', 'c++', '17'])]
    """
    text, forms, spans, bounds = _scan(questions)
    _, examples, rows = np.unique(forms, return_index=True, return_inverse=True)
    spellings = _stems[language or NO_STEMMING].spellings(text, spans[examples])
    flat = [spellings[row] for row in rows.tolist()]
    texts = [flat[start:end] for start, end in pairwise(bounds.tolist())]
    return list(zip(texts[::2], texts[1::2], strict=True))
