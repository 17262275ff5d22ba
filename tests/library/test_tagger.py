import copy
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tagloop
from support.made_up import TOPICS, made_up_questions
from tagloop import Rules, Tagger, TagloopError, methods
from tagloop.library import learner
from tagloop.methods.default import schema

HISTORY = [question.given() for question in made_up_questions(400)]
MORE = [question.given() for question in made_up_questions(30, seed=1)]
NEW = [{"title": f"Why is my {word} ferment slow?", "tags": ["Kimchi"]} for word in "abc"]
ASKED = [*made_up_questions(50, seed=2), "Slow ferment"]
LIVE = pytest.mark.parametrize("method", methods.LIVE_NAMES)


def differences(tagger, rows, method="default"):
    expected = methods.live_method(method).load_counts(None)
    expected.fold((), tagger.rules.counted(Tagger()._tagged(rows)))
    return tagger._learner.parts().counts.differences(expected)


@LIVE
def test_a_tagger_starts_from_nothing(method):
    tagger = Tagger(method)
    assert tagger.suggest(["Flat loaf"], explain=True)[0].tags == tagger.tags == []
    tagger.refit()
    for start in range(0, 400, 40):
        tagger.learn(HISTORY[start : start + 40])
    assert tagger.suggest(["Flat loaf"])[0].tags == ["bread"]
    tagger.refit()
    assert tagger.suggest(ASKED) == Tagger.train(HISTORY, method).suggest(ASKED)


@LIVE
def test_learning_shows_at_once_and_forgetting_undoes_it(method):
    tagger = Tagger.train(HISTORY, method)
    before = tagger.suggest(ASKED)
    tagger.learn(NEW)
    assert tagger.suggest(["Slow ferment"])[0].ranked[0] == "Kimchi"
    tagger.forget([row | {"tags": ["KIMCHI"]} for row in NEW])
    assert tagger.suggest(ASKED) == before
    assert (tagger.tags, tagger.questions) == (sorted(TOPICS), 400)


@LIVE
def test_any_run_of_learning_and_forgetting_keeps_the_counts_exact(method):
    generator, tagger, held = random.Random(0), Tagger(method), []
    for _ in range(30):
        if generator.random() < 0.6:
            held += (rows := generator.choices(MORE + NEW, k=generator.randint(0, 9)))
            tagger.learn(rows)
        else:
            generator.shuffle(held)
            tagger.forget(held[:4])
            del held[:4]
        tagger.suggest(ASKED[:1])
    assert held and not differences(tagger, held, method)


@pytest.mark.parametrize(
    "unknown", [NEW[0], HISTORY[0], HISTORY[1] | {"tags": ["other"]}, HISTORY[1] | {"body": ""}]
)
def test_forgetting_what_was_never_learned_changes_nothing(unknown):
    tagger = Tagger.train(HISTORY[:40])
    with pytest.raises(TagloopError, match="nothing was forgotten"):
        tagger.forget([HISTORY[0], unknown])
    assert tagger.questions == 40 and not differences(tagger, HISTORY[:40])


def test_a_bad_row_stops_all_of_a_call_from_being_learned():
    tagger = Tagger.train(HISTORY[:40])
    with pytest.raises(TagloopError, match="question 2: title: expected a string"):
        tagger.learn([NEW[0], {"title": 7, "tags": ["a"]}])
    assert not differences(tagger, HISTORY[:40])


def test_learning_a_few_rows_does_not_go_over_the_model(monkeypatch, tmp_path):
    trained = Tagger.train(HISTORY)
    trained.save(tmp_path / "tagger")
    for tagger in (trained, Tagger.load(tmp_path / "tagger")):
        for whole in ("serve", "dump"):
            monkeypatch.setattr(tagger._learner.parts().counts, whole, None)
        for row in MORE:
            tagger.learn([row])
            assert tagger.suggest([row])[0].tags


def test_rows_that_are_learned_one_by_one_are_folded_once_even_if_threads_ask(monkeypatch):
    tagger, folds = Tagger.train(HISTORY), []
    counts = tagger._learner.parts().counts
    fold = counts.fold
    monkeypatch.setattr(counts, "fold", lambda *sides: folds.append(sides) or fold(*sides))
    for row in MORE + NEW:
        tagger.learn([row])
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(tagger.suggest, ["Slow ferment"] * 8))
    assert {answer[0].ranked[0] for answer in answers} == {"Kimchi"}
    assert len(folds) == 1 and not differences(tagger, HISTORY + MORE + NEW)


def test_a_long_list_does_not_go_over_a_much_larger_model(monkeypatch):
    tagger = Tagger.train(HISTORY)
    monkeypatch.setattr(learner, "BATCH", 10)
    monkeypatch.setattr(tagger._learner.parts().counts, "serve", None)
    tagger.learn(NEW + MORE)
    assert tagger.suggest(["Slow ferment"])[0].ranked[0] == "Kimchi"
    assert not differences(tagger, HISTORY + NEW + MORE)


def test_too_many_tags_fail_the_call_that_brings_them(monkeypatch):
    tagger = Tagger.train(HISTORY[:40])
    tagger.learn(NEW)
    monkeypatch.setattr(schema, "MAX_TAGS", 30)
    with pytest.raises(TagloopError, match="30 tags at most"):
        tagger.learn([(f"Question {number}", f"tag{number}") for number in range(30)])
    assert tagger.questions == 43 and not differences(tagger, HISTORY[:40] + NEW)


def test_rules_hold_at_once_and_can_be_undone():
    tagger = Tagger.train(HISTORY)
    before = tagger.suggest(ASKED)
    tagger.rules = Rules().block("t*")
    assert "tea" not in [*tagger.tags, *tagger.suggest("Steep oolong")[0].ranked]
    tagger.rules = Rules().add_synonym("tea", "Drinks").ignore("rice")
    tagger.learn([{"title": "Kettle", "tags": ["tea"]}, {"title": "Paella", "tags": ["rice"]}])
    assert tagger.suggest("Steep oolong")[0].tags == ["Drinks"] and "rice" not in tagger.tags
    tagger.forget([{"title": "Kettle", "tags": ["tea"]}, {"title": "Paella", "tags": ["rice"]}])
    tagger.rules = Rules()
    assert tagger.suggest(ASKED) == before


def test_a_declared_tag_needs_no_question():
    tagger = Tagger(rules=Rules().declare("Kimchi"))
    assert tagger.scores(["My kimchi is sour"]).matrix[0, tagger.tags.index("Kimchi")] > 0


@LIVE
def test_explanations_give_the_words(method):
    tagger = Tagger.train(HISTORY, method)
    (plain,), (explained,) = (tagger.suggest("Best Oolong", explain=x) for x in (False, True))
    assert [each[:2] for each in explained.suggestions] == plain.suggestions
    assert "Oolong" in explained.suggestions[0].words
    assert pickle.loads(pickle.dumps(explained)).suggestions == explained.suggestions


@pytest.mark.parametrize("settings", [{}, {"method": "svm"}, {"count": 2}])
def test_scores_agree_with_suggestions(settings):
    tagger = Tagger.train(HISTORY, **settings)
    scores = tagger.scores(ASKED)
    assert np.asarray(scores).shape == (len(ASKED), len(TOPICS))
    for (_, row), each in zip(scores.to_pandas().iterrows(), tagger.suggest(ASKED), strict=True):
        assert [(tag, row[tag]) for tag, _ in each.suggestions] == each.suggestions


def test_a_method_that_cannot_fold_says_so():
    with pytest.raises(TagloopError, match=r"only the methods default, nb.* can learn"):
        Tagger.train(HISTORY[:40], "prior").learn(NEW)


def test_results_display_tags_as_text():
    tagger = Tagger.train([("Flat loaf", "<img src=x>"), ("Runny yolk", "eggs")])
    predictions = tagger.suggest(["Flat loaf"] * 30, explain=True)
    for result in (predictions, predictions[0], tagger.scores(["loaf"])):
        assert "&lt;img src=x&gt;" in result._repr_html_() and "<img" not in result._repr_html_()
    assert "and 10 more rows" in predictions._repr_html_()
    assert isinstance(predictions[0], tagloop.Prediction)
    assert all(getattr(tagloop, name).__name__ == name for name in tagloop.__all__)


def test_a_copy_learns_by_itself():
    tagger = Tagger.train(HISTORY)
    copy.deepcopy(tagger).learn(NEW)
    assert not differences(tagger, HISTORY)


@pytest.mark.slow
def test_the_library_imports_no_frame_library_and_no_scikit_learn():
    program = (
        "import sys, tagloop\n"
        "tagloop.Tagger.train([(f'w{n % 9}', n % 3) for n in range(400)]).suggest(['w1'])\n"
        "assert not {'pandas', 'polars', 'sklearn', 'pyarrow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
