"""Stemmed words of questions: as keys for kernels, or as strings."""

import functools
import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import Stemmer

from tagloop.kernels import Bounds, Keys
from tagloop.questions import Text
from tagloop.text.characters import character_kinds
from tagloop.text.keys import form_keys, spell
from tagloop.text.normalize import normalize
from tagloop.text.scan import END, PADDING, scan
from tagloop.text.stems import NO_STEMMING, Stems

# Stored counts are rebuilt when this changes. Raise the number if any text would give other terms.
ANALYZER = f"3+stemmer-{Stemmer.version()}"


class Words(NamedTuple):
    """The keys of stems, marks and lines, in reading order. A line's key follows its words.

    Texts alternate in `bounds`: a title, then its body.
    """

    keys: Keys
    bounds: Bounds


NO_WORDS = Words(np.empty(0, np.uint64), np.zeros(1, np.int64))


class _ThreadStems(threading.local):
    def __init__(self) -> None:
        self.of = functools.cache(Stems)


_stems = _ThreadStems()


def _joined(questions: Sequence[Text]) -> bytes:
    texts: list[bytes] = []
    for question in questions:
        texts += normalize(question.title), normalize(question.body)
    texts.append(PADDING)
    return END.join(texts)


def word_keys(questions: Sequence[Text], language: str) -> Words:
    if not questions:  # The helper that compiles ranking then has no need of the scanner.
        return NO_WORDS
    return tuple.__new__(Words, _stems.of(language).keys(_joined(questions)))


def words(questions: Sequence[Text], language: str | None) -> list[tuple[list[str], list[str]]]:
    """The words of each title and body; stemmed, unless `language` is None.

    >>> from tagloop.questions import Question
    >>> words([Question("Sorting a vector<int>", "<p>In C++17</p>")], "english")
    [(['sort', 'a', 'vector', 'int'], ['in', 'c++', '17'])]
    """
    text = np.frombuffer(_joined(questions), np.uint8)
    spans, bounds = scan(text, character_kinds(), False)
    _, examples, rows = np.unique(
        form_keys(text, spans, bounds), return_index=True, return_inverse=True
    )
    spellings = _stems.of(language or NO_STEMMING).spellings(spell(text, spans[examples]))
    flat = [spellings[row] for row in rows.tolist()]
    texts = [flat[start:end] for start, end in pairwise(bounds.tolist())]
    return list(zip(texts[::2], texts[1::2], strict=True))
