"""fastText, Omikuji and scikit-learn's linear SVM, each from raw text to its five best tags.

A peer is its settings: `FastText(epochs=50).train(history)` returns a function that predicts.
It calls `prepared` between turning the texts into its library's input, and fitting.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import Stemmer
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from tagloop.methods.classic.bags import labels_of
from tagloop.methods.classic.calibration import best_tags
from tagloop.questions import Tagged, Text

TOP = 5
TITLE_REPEATS = 3

type Ranking = tuple[Sequence[str], Sequence[float]]  # best first; scores from 0 to 1
type Predictor = Callable[[Sequence[Text]], list[Ranking]]
type Prepared = Callable[[], None]

_NOT_WORDS = re.compile(r"(?:<[^<>]*>|&\w+;|[^\w+#])+")
# A markup tag, or ASCII punctuation. Led by one character class, it is the quickest of six tried.
_CLUTTER = re.compile(r"[\0-\x1f!\"$-*,-/:-@\[-^`{-~](?:(?<=<)[^<>]*>)?")
_STEMMER = Stemmer.Stemmer("english")


class Peer(Protocol):
    def train(self, history: Sequence[Tagged], prepared: Prepared = ...) -> Predictor: ...


def cleaned(question: Text) -> str:
    """The least that fastText needs: one regular expression over lower-cased text."""
    return _CLUTTER.sub(" ", f"{question.title} {question.body}".lower())


def stems(question: Text, pairs: bool = False) -> list[str]:
    """Stemmed words with the title weighted up, and its word pairs if asked for."""
    title, body = (
        _STEMMER.stemWords(_NOT_WORDS.sub(" ", text.lower()).split())
        for text in (question.title, question.body)
    )
    title_pairs = list(map(" ".join, pairwise(title))) if pairs else []
    return [*title * (TITLE_REPEATS if body else 1), *body, *title_pairs]


@dataclass(frozen=True)
class FastText:
    epochs: int = 25
    pairs: bool = False
    stemmed: bool = False  # more accurate, but slower than the one regular expression
    loss: str = "softmax"

    def train(self, history: Sequence[Tagged], prepared: Prepared = lambda: None) -> Predictor:
        import fasttext

        text: Callable[[Text], str] = (lambda q: " ".join(stems(q))) if self.stemmed else cleaned
        tags = {tag for question in history for tag in question.tags}
        label_of = {tag: f"__label__{number}" for number, tag in enumerate(sorted(tags))}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            with path.open("w", encoding="utf-8") as file:
                for question in history:
                    print(*map(label_of.get, question.tags), text(question), file=file)
            prepared()
            model = fasttext.train_supervised(
                str(path),
                dim=50,
                loss=self.loss,
                lr=1.0,
                epoch=self.epochs,
                wordNgrams=2 if self.pairs else 1,
                bucket=500_000,
                thread=max(10, os.cpu_count() or 1),  # with fewer, 0.9.3 trains to NaN
                verbose=0,
            )
        tag_of = {label: tag for tag, label in label_of.items()}.__getitem__

        def predict(questions: Sequence[Text]) -> list[Ranking]:
            rows = zip(*model.predict(list(map(text, questions)), k=TOP), strict=True)
            return [(list(map(tag_of, labels)), scores) for labels, scores in rows]

        return predict


@dataclass(frozen=True)
class Omikuji:
    """Wide, shallow trees."""

    pairs: bool = False

    def train(self, history: Sequence[Tagged], prepared: Prepared = lambda: None) -> Predictor:
        import omikuji

        vectorizer = _vectorizer(self.pairs)
        vectors = vectorizer.fit_transform(history)
        names, carried = labels_of(history)
        settings = omikuji.Model.default_hyper_param()
        settings.cluster_k, settings.cluster_balanced, settings.max_depth = 100, False, 3
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            with path.open("w") as file:
                print(*vectors.shape, len(names), file=file)
                for tags, features in zip(_entries(carried), _entries(vectors), strict=True):
                    labels = ",".join(str(tag) for tag, _ in tags)
                    print(labels, *(f"{term}:{value:.5f}" for term, value in features), file=file)
            prepared()
            with _silenced():
                model = omikuji.Model.train_on_data(str(path), settings)

        def predict(questions: Sequence[Text]) -> list[Ranking]:
            rows = (
                model.predict(row, top_k=TOP) for row in _entries(vectorizer.transform(questions))
            )
            return [([names[tag] for tag, _ in row], [score for _, score in row]) for row in rows]

        return predict


@dataclass(frozen=True)
class LinearSvm:
    pairs: bool = False

    def train(self, history: Sequence[Tagged], prepared: Prepared = lambda: None) -> Predictor:
        vectorizer = _vectorizer(self.pairs)
        vectors = vectorizer.fit_transform(history)
        names, carried = labels_of(history)
        by_tag = carried.tocsc()
        prepared()
        weights = np.zeros((vectors.shape[1], len(names)), np.float32)
        intercepts = np.ones(len(names), np.float32)
        for tag in np.flatnonzero(by_tag.sum(axis=0) < len(history)):
            svm = LinearSVC(C=1.0, dual=True, tol=0.1, random_state=0)  # liblinear's own tolerance
            svm.fit(vectors, by_tag[:, [tag]].toarray().ravel())
            weights[:, tag], intercepts[tag] = svm.coef_[0], svm.intercept_[0]

        def predict(questions: Sequence[Text]) -> list[Ranking]:
            margins = vectorizer.transform(questions).astype(np.float32) @ weights + intercepts
            columns, best = best_tags(margins, TOP)
            rows = zip(columns.tolist(), expit(2 * best).tolist(), strict=True)
            return [([names[tag] for tag in tags], scores) for tags, scores in rows]

        return predict


@contextmanager
def _silenced() -> Iterator[None]:
    """Omikuji logs and draws progress straight to the process's own output."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with open(os.devnull, "w") as nowhere:
            for stream in saved:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)


def _vectorizer(pairs: bool) -> Any:
    return TfidfVectorizer(analyzer=lambda question: stems(question, pairs), sublinear_tf=True)


def _entries(matrix: Any) -> list[list[tuple[int, float]]]:
    matrix.sort_indices()
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return [entries[start:end] for start, end in pairwise(matrix.indptr)]
