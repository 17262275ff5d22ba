"""The tagger as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from tagloop import methods
from tagloop.errors import InputError
from tagloop.histories.fields import check_columns
from tagloop.library import inputs
from tagloop.metrics import f1
from tagloop.questions import Question
from tagloop.suggestions import PLACES
from tagloop.tagger import Tagger
from tagloop.tags import clean_tags, tag_key

# The forms of `y`, and so of what `predict` returns.
LABELS, LISTS, INDICATORS = "one label a row", "lists of labels", "an indicator matrix"


class TagClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts one label, or many, from raw text.

    `X` is what `Tagger.suggest` takes. `y` has one label a row, or a list of labels a row, or is an
    indicator matrix, whose columns `tag_names` may name. `predict` answers in the form of `y`.

    >>> texts, labels = ["Flat loaf", "Runny yolk", "Dense loaf"], ["bread", "eggs", "bread"]
    >>> TagClassifier().fit(texts, labels).predict(["Green yolk"]).tolist()
    ['eggs']
    """

    tagger_: Tagger
    _form: str
    _tags: dict[Any, str]  # each label's tag

    def __init__(
        self,
        method: str = methods.DEFAULT,
        *,
        language: str = "english",
        encoder: str | None = None,
        max_tags: int = 5,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        tag_names: Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.language = language
        self.encoder = encoder
        self.max_tags = max_tags
        self.columns = columns
        self.tag_names = tag_names

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Learn from rows that come oldest first, and forget all that was learned before."""
        if hasattr(self, "tagger_"):
            del self.tagger_
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:  # noqa: N803
        """Learn more rows, and refit whenever their number has doubled. New labels may come."""
        is_first = not hasattr(self, "tagger_")
        form, rows = _label_lists(y)
        if not is_first and form != self._form:
            raise InputError(f"y: expected {self._form}, as before, but got {form}")
        texts = self._texts(X, is_first)
        check_consistent_length(texts, rows)
        tags: dict[Any, str] = {} if is_first else dict(self._tags)
        if form == INDICATORS:
            names = self._column_names(y)
            if not is_first and len(names) != len(tags):
                raise InputError(f"y: expected {len(tags)} columns, as before")
            _name_labels(tags, dict(enumerate(names)))
        else:
            labels = [*(() if classes is None else classes), *(x for row in rows for x in row)]
            _name_labels(tags, {label: inputs.label_name(label) for label in labels})
        if len({isinstance(label, str) for label in tags}) > 1:
            raise InputError("y: the labels are a mix of strings and numbers")
        history = [
            {"title": text.title, "body": text.body, "tags": [tags[label] for label in row]}
            for text, row in zip(texts, rows, strict=True)
        ]
        if is_first:
            max_tags = 1 if form == LABELS else self.max_tags
            self.tagger_ = Tagger.train(
                history,
                self.method,
                language=self.language,
                encoder=self.encoder,
                max_tags=max_tags,
            )
            self._fitted = self.tagger_.questions
            self._uses = dict[Any, int]()
        else:
            self.tagger_.learn(history)
            if self.tagger_.questions >= 2 * self._fitted:
                self.tagger_.refit()
                self._fitted = self.tagger_.questions
        for label in (label for row in rows for label in row):
            self._uses[label] = self._uses.get(label, 0) + 1
        self._form, self._tags, self.classes_ = form, tags, np.array(sorted(tags))
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """A row for each question, a column for each class. With one label, rows sum to 1."""
        check_is_fitted(self)
        scores, columns = self.tagger_.scores(self._texts(X)), self._columns()
        matrix = np.zeros((len(scores.matrix), len(columns)))
        matrix[:, [columns[tag] for tag in scores.tags]] = scores.matrix
        if self._form != LABELS:
            return matrix
        # Less than a rounding step of prior, so that no class is impossible and ties are broken.
        uses = np.array([self._uses.get(label, 0) + 1 for label in self.classes_.tolist()])
        matrix += 0.5 * 10.0**-PLACES * uses / uses.sum()
        return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:  # noqa: N803
        check_is_fitted(self)
        if self._form == LABELS:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        columns, classes = self._columns(), self.classes_.tolist()
        chosen = [[columns[t] for t in each.tags] for each in self.tagger_.suggest(self._texts(X))]
        if self._form == LISTS:
            return [[classes[column] for column in row] for row in chosen]
        matrix = np.zeros((len(chosen), len(classes)), int)
        for row, places in zip(matrix, chosen, strict=True):
            row[places] = 1
        return matrix

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:  # noqa: N803
        """The mean of each row's F1, which with one label a row is the accuracy."""
        predicted = self.predict(X)
        rows = predicted if self._form == LISTS else _label_lists(predicted)[1]
        pairs = zip(rows, _label_lists(y)[1], strict=True)
        scores = [f1(chosen, true) if chosen or true else 1.0 for chosen, true in pairs]
        return float(np.average(scores, weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tagger_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _texts(self, rows: Any, check: bool = False) -> list[Question]:
        if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] in (1, 2):
            rows = [dict(zip(("title", "body"), row, strict=False)) for row in rows.tolist()]
        records, named = inputs.records_of(rows), check_columns(self.columns)
        if check:
            inputs.check_columns_used(records, named)
        return inputs.texts_of(records, named)

    def _columns(self) -> dict[str, int]:
        return {self._tags[label]: at for at, label in enumerate(self.classes_.tolist())}

    def _column_names(self, y: Any) -> list[Any]:
        width = np.shape(y)[1]
        names = getattr(y, "columns", range(width)) if self.tag_names is None else self.tag_names
        if len(names) != width:
            raise InputError(f"tag_names: expected {width}, one for each column of y")
        return list(names)


def _label_lists(y: Any) -> tuple[str, list[list[Any]]]:
    """The form of `y`, and each row's labels. Those of an indicator matrix are its columns."""
    if y is None:
        raise InputError("TagClassifier requires y to be passed, but the target y is None")
    if sparse.issparse(y):
        y = y.toarray()
    if len(getattr(y, "shape", ())) != 2:
        y = list(y)
        if any(map(_is_list, y)) and not _are_indicators(y):
            return LISTS, [_present(row if _is_list(row) else [row]) for row in y]
    array = np.asarray(y, object)
    if array.ndim == 2 and array.shape[1] > 1:
        if not _are_indicators(array):
            return LISTS, list(map(_present, array))
        return INDICATORS, [np.flatnonzero(row).tolist() for row in array.astype(bool)]
    rows = [_present([label]) for label in column_or_1d(array, warn=True)]
    if labels := [label for row in rows for label in row]:
        check_classification_targets(labels)
    return LABELS, rows


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _are_indicators(rows: Any) -> bool:
    """Whether rows are of one width, from 2, and hold only 0 and 1."""
    if not all(_is_list(row) and not isinstance(row, set | frozenset) for row in rows):
        return False
    widths = {len(row) for row in rows}
    return len(widths) == 1 and min(widths) > 1 and all({0, 1}.issuperset(row) for row in rows)


def _present(labels: Iterable[Any]) -> list[Any]:
    plain = (label.item() if isinstance(label, np.generic) else label for label in labels)
    return [label for label in plain if not inputs.is_missing(label)]


def _name_labels(tags: dict[Any, str], names: Mapping[Any, Any]) -> None:
    """Give each new label a tag. The model reads tags' names, but takes `Bug` and `bug` for one."""
    new = {label: name for label, name in names.items() if label not in tags}
    taken = set(map(tag_key, tags.values())) if new else set()
    for label, name in new.items():
        (tag,) = clean_tags([str(name)]) or ("_",)
        while tag_key(tag) in taken:
            tag += "_"
        taken.add(tag_key(tag))
        tags[label.item() if isinstance(label, np.generic) else label] = tag
