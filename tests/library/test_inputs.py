import numpy as np
import pandas as pd
import polars as pl
import pytest

from support.paths import ROOT
from tagloop import Tagger, TagloopError
from tagloop.histories import read_history
from tagloop.questions import Question

CASES = ROOT / "tests" / "histories" / "cases"
EXPECTED = [Question("Flat loaf", "", ("bread", "yeast")), Question("", "Runny yolk", ("eggs",))]
COLUMNS = {"Subject": ["Flat loaf", None, "Untagged"], "content": [None, "Runny yolk", None]}
TAGS = {
    "lists": {"tags": [["bread", "yeast"], ["eggs"], None]},
    "spaces": {"Tags": ["bread yeast", "eggs", None]},
    "angles": {"tags": ["<bread><yeast>", "<eggs>", ""]},
    "columns": {"Label 1": ["bread", "eggs", None], "Label 2": ["yeast", None, None]},
}
FRAMES = {
    "pandas": pd.DataFrame,
    "pandas's own types": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas's records": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "pandas with arrays": lambda columns: pl.DataFrame(columns).to_pandas(),
    "polars": pl.DataFrame,
}


def learned(rows, **settings):
    return Tagger.train(rows, **settings)._learner.questions


@pytest.mark.parametrize("tags", TAGS)
@pytest.mark.parametrize("frame", FRAMES)
def test_frames_have_the_commands_column_names(frame, tags):
    rows = FRAMES[frame](COLUMNS | TAGS[tags])
    assert learned(rows) == EXPECTED
    assert len(Tagger.train(rows).suggest(rows)) == 3


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda path: read_history([path])])
@pytest.mark.parametrize("name", ["one-row-per-tag.csv", "gitlab.csv", "jira-two-labels.csv"])
def test_a_frame_gives_what_its_file_does(name, read):
    assert learned(read(CASES / name)) == [
        Question(*row[1:4]) for row in read_history([CASES / name])
    ]


@pytest.mark.parametrize(
    "labels", [[0, 3, None], [0.0, 3.0, np.nan], np.array([0, 3]), [[0], {3}, []], ["0", "3"]]
)
def test_integer_labels(labels):
    pairs = list(zip("abc", labels, strict=False))
    for rows in (pairs, pd.DataFrame(pairs, columns=["text", "label"])):
        assert [question.tags for question in learned(rows)] == [("0",), ("3",)]


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, pl.Series])
def test_plain_strings(kind):
    tagger = Tagger.train([("Flat loaf", "white bread"), ("Runny yolk", "eggs")])
    predictions = tagger.suggest(kind(["loaf", "yolk"]))
    assert [each.ranked[0] for each in predictions] == ["white bread", "eggs"]


def test_an_empty_cell_keeps_its_place():
    assert len(Tagger.train(EXPECTED).suggest(pd.Series(["loaf", None, np.nan]))) == 3


def test_a_column_of_text_is_not_dropped_in_silence():
    frame = pd.read_csv(CASES / "columns.csv")
    with pytest.warns(UserWarning, match="'details' is not read.*columns={'body': 'details'}"):
        Tagger.train(frame)
    assert learned(frame, columns={"body": "details"})[0].body == "segfault in parser"


@pytest.mark.parametrize(
    ("history", "settings", "cause"),
    [
        ([], {}, "no question with tags"),
        (["a"], {}, "no question with tags"),
        ({"title": "a", "tags": ["b"]}, {}, "expected a list of questions"),
        (7, {}, "expected a list of questions"),
        ([7], {}, "question 1: expected a mapping"),
        ([{"title": "a", "tags": [True]}], {}, "question 1: tags: expected each tag"),
        ([{"title": "a", "tags": ["b"]}, {"title": 7}], {}, "question 2: title: expected a string"),
        ([{"Titel": "a", "tags": ["b"]}], {}, "question 1: has neither title nor body, only Titel"),
        ([{"title": "a", "intent": "b"}], {}, "the columns are title, intent"),
        ([{"title": "a", "tags": "b"}], {"columns": {"body": "x"}}, "no column is named 'x'"),
        ([("a", "b")], {"rules": {}}, "expected tagloop.Rules"),
    ],
)
def test_a_mistake_is_named(history, settings, cause):
    with pytest.raises(TagloopError, match=cause):
        Tagger.train(history, **settings)
