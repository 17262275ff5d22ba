"""Other ways than expected F1 to decide how many tags a question gets, over any method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from tagloop.errors import InputError
from tagloop.methods.classic.bags import Analyzer, Bags
from tagloop.methods.classic.vocabulary import select_terms
from tagloop.methods.interface import Method, Model
from tagloop.methods.options import Options
from tagloop.questions import Tagged, Text
from tagloop.suggestions import SuggestionBatch

type Counter = Callable[[Sequence[Text]], NDArray[Any]]

VOCABULARY_SIZE = 1000

# Words say little about the number of tags, so all three are held back hard.
_ESTIMATORS: dict[str | int, Callable[[], Any]] = {
    "linear": lambda: Ridge(alpha=1000.0, solver="lsqr"),
    "logistic": lambda: LogisticRegression(alpha=100, max_iter=1000),
    "svm": lambda: LinearSVC(C=0.001, dual=False),
}


@dataclass(frozen=True)
class Recounted:
    ranking: Method
    language: str
    options: Options

    def train(self, history: Sequence[Tagged]) -> RecountedModel:
        model = self.ranking.train(history)
        return RecountedModel(model, learn_counter(history, self.language, self.options))


@dataclass(frozen=True)
class RecountedModel:
    ranking: Model
    counter: Counter

    def predict(self, questions: Sequence[Text], max_tags: int) -> SuggestionBatch:
        batch = self.ranking.predict(questions, max_tags)
        if not questions:
            return batch
        most = np.minimum((batch.ranked >= 0).sum(axis=1), max_tags)
        return batch._replace(chosen=np.minimum(self.counter(questions), most).astype(np.int32))


def learn_counter(history: Sequence[Tagged], language: str, options: Options) -> Counter:
    if options.count == "true":
        return _true_counts
    if isinstance(options.count, int):
        return _fixed(options.count)
    size = options.vocabulary_size or VOCABULARY_SIZE
    analyzer = Analyzer(language, replace(options, vocabulary_size=size), "frequent")
    bags = select_terms(analyzer.bags(history), analyzer)
    counts = _true_counts(history)
    if len(set(counts)) == 1 or not len(bags.terms):
        return _fixed(round(counts.mean()))
    terms = bags.terms

    def features(bags: Bags) -> sparse.csr_array:
        matrix = bags.over(terms).counts.astype(np.float64)
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)  # for liblinear
        return matrix.sign() if options.clip else matrix

    estimator = _ESTIMATORS[options.count]().fit(features(bags), counts)

    def predicted(questions: Sequence[Text]) -> NDArray[Any]:
        estimates = estimator.predict(features(analyzer.bags(questions)))
        return np.asarray(np.rint(estimates).clip(1, counts.max()))

    return predicted


def _fixed(count: int) -> Counter:
    return lambda questions: np.full(len(questions), count)


def _true_counts(questions: Sequence[Text]) -> NDArray[Any]:
    counts = np.array([len(getattr(question, "tags", ())) for question in questions])
    if not counts.all():
        raise InputError("count: the true count needs each question's tags")
    return counts
