"""Questions as bags of words."""

import hashlib
from collections.abc import Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tagloop.kernels import Keys, bounds_of
from tagloop.methods.options import Options
from tagloop.questions import Question, Tagged, Text
from tagloop.text.stems import check_language
from tagloop.text.words import words

TITLE_BOOST = 3
MAX_TERMS = 5000  # different ones in a question, which bounds what it can add to the counts
# Stop words in prose, but in a question they say what kind of answer is wanted.
QUESTION_WORDS = {"how", "many", "much", "what", "when", "where", "which", "who", "whose", "why"}
_TITLE_MARK = "title "  # no word has a space


class Bags(NamedTuple):
    """How often each term occurs in each question. Terms are hashes, so none spells a word."""

    terms: Keys  # ascending
    counts: sparse.csr_array  # questions × terms

    def over(self, terms: Keys) -> Bags:
        """The same questions, with the given ascending terms as columns."""
        _, own, given = np.intersect1d(self.terms, terms, assume_unique=True, return_indices=True)
        kept = self.counts[:, own]
        shape = (kept.shape[0], len(terms))
        return Bags(terms, sparse.csr_array((kept.data, given[kept.indices], kept.indptr), shape))


class Labels(NamedTuple):
    names: list[str]  # ascending
    carried: sparse.csr_array  # questions × tags; 1 where the question has the tag


def labels_of(questions: Sequence[Tagged]) -> Labels:
    names = sorted({tag for question in questions for tag in question.tags})
    column_of = {name: column for column, name in enumerate(names)}
    columns = [column_of[tag] for question in questions for tag in question.tags]
    bounds = bounds_of([len(question.tags) for question in questions])
    entries = (np.ones(len(columns), np.int64), np.array(columns, np.int32), bounds)
    return Labels(names, sparse.csr_array(entries, (len(questions), len(names))))


class Analyzer:
    """Turns text into terms, each question on its own."""

    def __init__(
        self, language: str, options: Options, vocabulary: str, pairs: bool = False
    ) -> None:
        """`vocabulary` is the method's choice, which the options may overrule.

        With `pairs`, neighbouring words of the title are terms too.
        """
        check_language(language)
        self.options = options
        self._pairs = pairs
        self.vocabulary = options.vocabulary or vocabulary
        self.stemmer = language if options.purify else None
        self._stop_words: frozenset[str] = frozenset()
        if self.vocabulary == "frequent" and language in ("english", "porter", "none"):
            stop_words = Question(" ".join(ENGLISH_STOP_WORDS - QUESTION_WORDS))
            self._stop_words = frozenset(words([stop_words], self.stemmer)[0][0])

    def bags(self, questions: Sequence[Text]) -> Bags:
        texts = [
            _bounded(self._terms(title, body)) for title, body in words(questions, self.stemmer)
        ]
        distinct = set(chain.from_iterable(texts))
        kept = sorted((term_key(term), term) for term in distinct if self._keeps(term))
        column_of = dict.fromkeys(distinct, len(kept))  # one past the end: cut off below
        column_of.update((term, column) for column, (_, term) in enumerate(kept))
        columns = np.fromiter(map(column_of.__getitem__, chain.from_iterable(texts)), np.int32)
        entries = (np.ones(len(columns), np.int64), columns, bounds_of(list(map(len, texts))))
        counts = sparse.csr_array(entries, (len(texts), len(kept) + 1))
        counts.sum_duplicates()
        return Bags(np.array([key for key, _ in kept], np.uint64), counts[:, :-1])

    def _terms(self, title: list[str], body: list[str]) -> list[str]:
        if self._pairs:
            body = [*body, *map("\t".join, pairwise(title))]
        if self.options.title == "apart":
            return [_TITLE_MARK + word for word in title] + body
        return title * (TITLE_BOOST if self.options.title == "boosted" else 1) + body

    def _keeps(self, term: str) -> bool:
        word = term.removeprefix(_TITLE_MARK)
        return word not in self._stop_words and (
            not self.options.purify or any(map(str.isalpha, word))
        )


def _bounded(terms: list[str]) -> list[str]:
    if len(terms) <= MAX_TERMS:
        return terms
    kept = set(islice(dict.fromkeys(terms), MAX_TERMS))
    return [term for term in terms if term in kept]


def term_key(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest())
