import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

from support.made_up import TOPICS, made_up_questions
from tagloop.sklearn import TagClassifier

ONE, MANY = made_up_questions(120, most_tags=1), made_up_questions(120)
TEXTS, LABELS = [each.title for each in ONE], [each.tags[0] for each in ONE]
FRAME = pd.DataFrame({"Subject": [q.title for q in MANY], "content": [q.body for q in MANY]})
LISTS = [list(each.tags) for each in MANY]
MATRIX = MultiLabelBinarizer().fit_transform(LISTS)


@pytest.mark.parametrize(
    "check",
    [
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_estimators_unfitted",
        "check_get_params_invariance",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_valid_tag_types",
    ],
)
def test_scikit_learns_checks_that_need_no_numeric_features(check):
    getattr(estimator_checks, check)("TagClassifier", TagClassifier())


@pytest.mark.parametrize(
    "relabel",
    [
        str,
        sorted(TOPICS).index,
        lambda tag: tag < "k",
        dict(zip(TOPICS, ["Bug", "bug", " bug", "", "_", "é", "e"], strict=True)).get,
    ],
)
def test_one_label_comes_back_as_it_was_given(relabel):
    labels = np.array(list(map(relabel, LABELS)))
    model = TagClassifier().fit(TEXTS, labels)
    assert model.classes_.tolist() == np.unique(labels).tolist()
    texts = [*TEXTS, "", "???"]
    predicted, probabilities = model.predict(texts), model.predict_proba(texts)
    assert predicted.dtype == labels.dtype and (predicted[:-2] == labels).all()
    assert np.allclose(probabilities.sum(axis=1), 1) and (probabilities > 0).all()
    assert (model.classes_[probabilities.argmax(axis=1)] == predicted).all()
    assert (pickle.loads(pickle.dumps(model)).predict(texts) == predicted).all()


@pytest.mark.parametrize(
    "y",
    [
        MATRIX,
        MATRIX.tolist(),
        sparse.csr_array(MATRIX),
        pd.DataFrame(MATRIX, columns=sorted(TOPICS)),
    ],
)
def test_an_indicator_matrix_gets_one_back(y):
    model = TagClassifier().fit(FRAME, y)
    assert model.classes_.tolist() == list(range(7))
    assert (model.predict(FRAME) == MATRIX).mean() > 0.97
    assert ((model.predict_proba(FRAME) > 0.5) == MATRIX).mean() > 0.95


@pytest.mark.parametrize("kind", [list, pd.Series, lambda rows: list(map(set, rows))])
def test_lists_of_labels_get_lists_back(kind):
    model = TagClassifier().fit(FRAME, kind(LISTS))
    assert model.classes_.tolist() == sorted(TOPICS)
    assert model.predict(["Steep oolong"]) == [["tea"]]
    assert model.score(FRAME, kind(LISTS)) > 0.95


def test_partial_fit_takes_new_labels():
    model = TagClassifier().partial_fit(TEXTS[:3], LABELS[:3], classes=[*TOPICS, "unused"])
    for start in range(3, 120, 13):
        model.partial_fit(TEXTS[start : start + 13], LABELS[start : start + 13])
    model.partial_fit(["Slow ferment"] * 3, ["kimchi"] * 3)
    assert model.classes_.tolist() == sorted([*TOPICS, "kimchi", "unused"])
    assert model.predict(["ferment"]) == ["kimchi"] and model.score(TEXTS, LABELS) == 1
    assert model.fit(["a", "b"], [1, 2]).classes_.tolist() == [1, 2]


def test_model_selection():
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TagClassifier())
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=2, scoring="neg_log_loss").min() > -0.5
    assert cross_val_predict(pipeline, TEXTS, LABELS, cv=2, method="predict_proba").shape == (
        120,
        7,
    )
    assert cross_val_score(TagClassifier(), FRAME, LISTS, cv=KFold(2)).min() > 0.9
    search = GridSearchCV(TagClassifier(), {"max_tags": [1, 2]}, cv=2, scoring="f1_samples")
    assert search.fit(FRAME, MATRIX).best_params_ == {"max_tags": 2}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(FRAME)


@pytest.mark.parametrize(
    ("texts", "y", "cause"),
    [
        (["a", "b"], ["x"], "inconsistent numbers of samples"),
        (["a", "b"], [0.5, 0.7], "Unknown label type"),
        (["a", "b"], ["x", 1], "mix of strings and numbers"),
        (["a"], None, "y is None"),
        ([], [], "no question with tags"),
        (np.ones((2, 2)), [0, 1], "expected a string"),
    ],
)
def test_a_mistake_is_a_value_error(texts, y, cause):
    with pytest.raises(ValueError, match=cause):
        TagClassifier().fit(texts, y)
