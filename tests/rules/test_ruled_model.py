import random

import numpy as np
import pytest

from support.training_site import made_up
from tagloop import Tagger, methods
from tagloop.asking import Ask
from tagloop.errors import InputError
from tagloop.questions import Question
from tagloop.rules import AT_MOST_ONE, EXACTLY_ONE, NO_RULES
from tagloop.rules.model import RuledModel
from tagloop.suggestions import SuggestionBatch
from tagloop.tags import Spellings

RNG = random.Random(0)
PRIORITIES = ["P-Low", "P-Low", "P-High"]
HISTORY = [
    Question(each.title, each.body, (*map(str.title, each.tags), *extra))
    for number, each in enumerate(made_up(200))
    for extra in [(f"Z-{number % 30}", RNG.choice(PRIORITIES)) if number % 3 == 0 else ()]
] + [Question(f"rare{number} thing", "", (f"Y-{number}",)) for number in range(20)]
ASKED = made_up(40, seed=1)
BREAD = [Question("yeast dough knead")]


@pytest.fixture(scope="module", params=["default", "svm"])
def trained(request):
    return RuledModel.train(methods.method(request.param), HISTORY, NO_RULES)


@pytest.fixture
def model(trained):
    trained.use_rules(NO_RULES)
    return trained


def test_answers_are_spelt_as_the_site_spells_them(model):
    assert model.predict(BREAD, 5)[0].tags[0] == "Bread"
    model.use_rules(NO_RULES.add_synonym("Bread", "BREAD"))
    assert model.predict(BREAD, 5)[0].tags[0] == "BREAD"


@pytest.mark.parametrize("limit", [1, 3, 30])
def test_a_limit_changes_only_how_many_suggestions_there_are(model, limit):
    for plain, limited in zip(
        model.predict(ASKED, 5), model.predict(ASKED, 5, Ask(limit)), strict=True
    ):
        assert limited.tags == plain.tags
        assert len({tag for tag, _ in limited.suggestions}) == limit
        assert limited.suggestions[:5] == plain.suggestions[:limit]


def test_blocking_and_excluding_a_pattern_leave_five_other_suggestions(model):
    excluded = model.predict(ASKED, 5, Ask(exclude=("z-*", "BREAD")))
    model.use_rules(NO_RULES.block("z-*", "BREAD"))
    for prediction in (*excluded, *model.predict(ASKED, 5)):
        assert len(prediction.suggestions) == 5
        assert not any(tag == "Bread" or tag[:2] == "Z-" for tag in prediction.ranked)


def test_chosen_tags_are_left_out_and_use_up_room(model):
    both = [Question("yeast dough knead salmon fillet trout")]
    assert set(model.predict(both, 5)[0].tags) == {"Bread", "Fish"}
    (prediction,) = model.predict(both, 5, Ask(chosen=("bread",)))
    assert prediction.tags == ["Fish"]
    assert "Bread" not in prediction.ranked
    assert model.predict(both, 2, Ask(chosen=("bread", "new")))[0].tags == []
    (plain,) = model.predict(BREAD, 5)
    assert model.predict(BREAD, 5, Ask(chosen=("bread",)))[0].tags == plain.tags[1:]


@pytest.mark.parametrize("max_tags", [2, 5])
def test_every_question_gets_one_tag_of_each_required_group(model, max_tags):
    model.use_rules(NO_RULES.group("p-*", EXACTLY_ONE).group("Y-*", EXACTLY_ONE))
    for prediction in model.predict(ASKED, max_tags):
        families = [tag[:2] for tag in prediction.tags]
        assert families.count("P-") == families.count("Y-") == 1
        assert len(families) <= max_tags
        tags, probabilities = zip(*prediction.suggestions, strict=True)
        assert set(prediction.tags) <= set(tags)
        assert list(probabilities) == sorted(probabilities, reverse=True)
    for prediction in model.predict(ASKED, 5, Ask(chosen=("P-urgent",), exclude=("Y-*",))):
        assert not any(tag[:2] in ("P-", "Y-") for tag in prediction.ranked)


def test_a_required_group_s_members_are_scored_even_if_they_are_no_candidates():
    def batch(**scores):
        ranked = np.arange(len(scores))[None]
        return SuggestionBatch(
            list(scores), ranked, np.array([[*scores.values()]]), np.ones(1, int)
        )

    class Model:
        def predict(self, questions, max_tags):
            return batch(bug=0.9, t1=0.01)

        def predict_including(self, questions, tags):
            assert set(tags) == {"t1", "t2"}
            return batch(bug=0.7, t3=0.3, t2=0.02, t1=0.005)

    spellings = Spellings.of([["bug", "T1"], ["T1", "T2", "T3"]])
    model = RuledModel(Model(), spellings, NO_RULES.group("t*", EXACTLY_ONE))
    (prediction,) = model.predict(BREAD, 5, Ask(exclude=("t3",)))
    assert prediction.tags == ["bug", "T2"]
    assert prediction.suggestions == [("bug", 0.9), ("T2", 0.02), ("T1", 0.01)]


def test_only_questions_without_a_likely_member_are_ranked_again(monkeypatch):
    model = RuledModel.train(methods.method("default"), HISTORY, NO_RULES.group("*e", EXACTLY_ONE))
    asked, including = [], model.model.predict_including
    monkeypatch.setattr(
        model.model,
        "predict_including",
        lambda questions, tags: asked.extend(questions) or including(questions, tags),
    )
    together = model.predict(ASKED, 5)
    assert asked == [each for each in ASKED if not {"coffee", "rice"} & set(each.tags)]
    assert together == [model.predict([each], 5)[0] for each in ASKED]
    assert all(len({"Coffee", "Rice"} & set(each.tags)) == 1 for each in together)


def test_at_most_one_keeps_the_best_member(model):
    plain = model.predict(ASKED, 5)
    assert any(len(prediction.tags) > 1 for prediction in plain)
    model.use_rules(NO_RULES.group("*", AT_MOST_ONE))
    assert [each.tags for each in model.predict(ASKED, 5)] == [each.tags[:1] for each in plain]


def test_a_merge_holds_before_it_is_counted(model):
    model.use_rules(NO_RULES.add_synonyms({"bread": "Baking", "fish": "baking"}))
    (prediction,) = model.predict(BREAD, 5)
    assert prediction.tags[0] == "Baking"
    assert len({"Baking", "Bread", "Fish"} & set(prediction.ranked)) == 1


@pytest.mark.parametrize("hide", ["block", "ignore"])
@pytest.mark.parametrize("name", ["bread", "baking", "bre*"])
def test_hiding_either_name_hides_a_merged_tag(model, hide, name):
    model.use_rules(getattr(NO_RULES.add_synonym("bread", "baking"), hide)(name))
    assert not {"Bread", "baking"} & set(model.predict(BREAD, 5)[0].ranked)


def test_the_library_takes_an_ask_and_ignores_a_row_s_own_tags():
    tagger = Tagger.train(question.given() for question in HISTORY)
    asked = [{"title": "yeast dough salmon fillet", "tags": ["Bread"]}]
    (prediction,) = tagger.suggest(asked, limit=2, exclude=["P-*"], chosen=["fish"])
    assert (prediction.tags, len(prediction.suggestions)) == (["Bread"], 2)
    with pytest.raises(InputError, match="limit: expected an integer from 1"):
        tagger.suggest(asked, limit=0)
