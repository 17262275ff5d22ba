"""What every method must do."""

import subprocess
import sys
from functools import cache
from statistics import fmean

import pytest

from support.made_up import TOPICS, made_up_questions
from tagloop import methods
from tagloop.errors import InputError
from tagloop.evaluation.measures import Measures
from tagloop.methods.options import Options
from tagloop.metrics import f1
from tagloop.questions import Question

HISTORY = made_up_questions(400)
UNSEEN = made_up_questions(200, seed=1)
ODD = [Question(""), Question("???", "<p></p>"), Question("寿司 суп"), Question("a" * 5000)]

every_method = pytest.mark.parametrize("name", methods.NAMES)


@cache
def trained(name):
    return methods.method(name).train(HISTORY)


def predict(model, questions, max_tags=5):
    return model.predict(questions, max_tags).predictions()


@every_method
def test_it_learns_all_but_the_floor(name):
    pairs = zip(predict(trained(name), UNSEEN), UNSEEN, strict=True)
    score = fmean(f1(prediction.tags, question.tags) for prediction, question in pairs)
    assert 0.1 < score < 0.45 if name == "prior" else score > 0.85


@every_method
def test_probabilities_mean_what_they_say(name):
    measures = Measures(predict(trained(name), UNSEEN), [question.tags for question in UNSEEN])
    # On so short a history, the default keeps the ranker that was fitted on other sites.
    assert measures.calibration_error() < (0.15 if name == "default" else 0.06)


@every_method
@pytest.mark.parametrize("max_tags", [1, 5, 7])
def test_predictions_are_well_formed(name, max_tags):
    batch = trained(name).predict(UNSEEN + ODD, max_tags)
    assert batch.ranked.shape == (len(UNSEEN + ODD), max(5, max_tags))
    for ranked, probabilities, chosen, _ in batch.predictions():
        assert len(set(ranked)) == len(ranked) == len(probabilities)
        assert set(ranked) <= set(TOPICS)
        assert probabilities == sorted(probabilities, reverse=True)
        assert all(0 <= probability <= 1 for probability in probabilities)
        assert probabilities == [round(probability, 4) for probability in probabilities]
        assert chosen <= min(max_tags, len(ranked))
    assert batch.chosen[: len(UNSEEN)].all()


@every_method
def test_an_answer_does_not_depend_on_the_batch(name):
    questions = UNSEEN[:20] + ODD
    alone = [predict(trained(name), [question])[0] for question in questions]
    assert alone == predict(trained(name), UNSEEN + questions)[-len(questions) :]
    assert predict(trained(name), []) == []


@every_method
def test_training_repeats(name):
    assert predict(methods.method(name).train(HISTORY), UNSEEN) == predict(trained(name), UNSEEN)


@every_method
def test_equivalent_spellings_agree(name):
    plain, marked_up = Question("yeast dough", "loaf"), Question("YEAST\xa0Dough", "<b>loaf</b>")
    assert predict(trained(name), [plain]) == predict(trained(name), [marked_up])


@every_method
def test_a_history_of_single_tags_gets_one(name):
    model = methods.method(name).train(made_up_questions(100, most_tags=1))
    assert {prediction.chosen for prediction in predict(model, UNSEEN)} == {1}


@every_method
@pytest.mark.parametrize(
    "history",
    [
        [Question("Flat loaf", "", ("bread",))],
        [Question("???", "", ("bread",))] * 60,
        [Question("Flat loaf", "", ("bread",))] * 3 + [Question("?", "", ("tea",))],
    ],
)
def test_the_smallest_histories(name, history):
    (prediction,) = predict(methods.method(name).train(history), [Question("Flat loaf")])
    assert "bread" in (prediction.ranked if name == "prior" else prediction.tags)
    assert all(0 <= probability <= 1 for probability in prediction.probabilities)


@pytest.mark.parametrize("name", ["default", "nb"])
def test_a_fixed_or_true_count(name):
    def counts(count, max_tags=5):
        model = methods.method(name, options=Options(count=count)).train(HISTORY)
        return [prediction.chosen for prediction in predict(model, UNSEEN, max_tags)]

    assert set(counts(3)) == {3}
    assert set(counts(3, max_tags=2)) == {2}
    assert counts("true") == [len(question.tags) for question in UNSEEN]


def test_the_true_count_needs_tags():
    model = methods.method("nb", options=Options(count="true")).train(HISTORY)
    with pytest.raises(InputError, match="needs each question's tags"):
        predict(model, [Question("Flat loaf")])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: methods.method("bayes"), "unknown method 'bayes'"),
        (lambda: methods.method("nb", "klingon"), "unknown language"),
        (lambda: methods.live_method("svm"), "cannot learn as it runs"),
        (lambda: methods.method("default", options=Options(title="apart")), "classic methods"),
        (lambda: Options.of(colour=1), "'colour'"),
        (lambda: Options(count="many"), "count"),
        (lambda: Options(clip=True), "clip"),
        (lambda: Options(vocabulary="bm25", bm25_share=0), "bm25_share"),
        (lambda: Options(vocabulary_size=0), "vocabulary_size"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_the_default_starts_without_scikit_learn():
    script = (
        "import sys; from tagloop import methods; methods.live_method();"
        "print(*{'sklearn', 'scipy.sparse'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
