"""What every method that folds must do."""

import random

import pytest
from msgspec.structs import replace

from support.made_up import made_up_questions
from tagloop import methods
from tagloop.questions import Question
from tagloop.suggestions import Prediction

HISTORY = made_up_questions(200)
UNSEEN = made_up_questions(40, seed=1)
SUSHI = [Question(f"Nori for maki {word}", "wasabi", ("sushi",)) for word in ("rolls", "cones")]


@pytest.fixture(params=methods.LIVE_NAMES)
def live(request):
    return methods.live_method(request.param)


def stored(arrays):
    assert all(array.dtype.kind in "biuf" for array in arrays.values())
    return {name: array.copy() for name, array in arrays.items()}


def counted(live, questions):
    counts = live.load_counts(None)
    counts.fold([], questions)
    return counts


def served(live, counts):
    return live.load_model(stored(counts.serve()))


def predict(model, questions):
    return model.predict(questions, 5).predictions()


def probability(model, question, tag):
    (prediction,) = predict(model, [question])
    return dict(zip(prediction.ranked, prediction.probabilities, strict=True)).get(tag, 0)


@pytest.mark.parametrize("seed", range(3))
def test_any_folds_equal_a_recount_also_on_a_copy_that_follows(live, seed):
    generator = random.Random(seed)
    pool = [*HISTORY, *SUSHI, Question("?", "", ("empty",))]
    present = pool[:50]
    counts = counted(live, present)
    follower = live.load_counts(stored(counts.dump()))
    for _ in range(25):
        generator.shuffle(present)
        cut = generator.randint(0, 6)
        added = generator.choices(pool, k=generator.randint(0, 6))
        follower.apply(stored(counts.fold(present[:cut], added)))
        present = present[cut:] + added
    recount = counted(live, present)
    assert counts.questions == len(present)
    assert counts.differences(recount) == follower.differences(recount) == []
    assert counts.differences(counted(live, present[1:]))


def test_a_dump_stays_as_it_was_through_later_folds_and_dumps(live):
    counts = counted(live, HISTORY[:100])
    dumps = []
    for start in (100, 130, 160):
        dumps.append((dumped := counts.dump(), stored(dumped)))
        live.load_counts(dumped).serve()
        for at in range(start, start + 30):
            counts.fold([HISTORY[at - 100]], [HISTORY[at]])
    for dumped, copy in dumps:
        assert all((dumped[name] == copy[name]).all() for name in copy)
    assert counts.differences(counted(live, HISTORY[90:190])) == []


def test_a_question_of_endless_words_adds_little_and_leaves_exactly(live):
    huge = Question("Words", " ".join(f"w{n}x" for n in range(100_000)), tuple("abcdefghij"))
    counts = counted(live, [huge, *HISTORY])
    assert sum(array.nbytes for array in counts.dump().values()) < 1_500_000
    counts.fold([huge], [])
    assert counts.differences(counted(live, HISTORY)) == []


def test_a_retag_is_a_difference(live):
    first, second = Question("Rye", "", ("a",)), Question("Oolong", "", ("b",))
    swapped = [replace(first, tags=("b",)), replace(second, tags=("a",))]
    assert counted(live, [first, second]).differences(counted(live, swapped))


def test_a_new_tag_comes_with_its_fold_and_goes_with_its_unfold(live):
    counts = counted(live, HISTORY)
    model = served(live, counts)
    question = Question("Nori tears on my maki", "wasabi")
    model.apply(stored(counts.serve_delta(counts.fold([], SUSHI))))
    assert "sushi" in predict(model, [question])[0].tags
    assert model.tag_counts()["sushi"] == 2
    model.apply(stored(counts.serve_delta(counts.fold(SUSHI, []))))
    assert "sushi" not in predict(model, [question])[0].ranked
    assert "sushi" not in model.tag_counts()
    assert not any(b"sushi" in array.tobytes() for array in counts.dump().values())


def test_served_counts_and_fit_are_the_trained_model(live):
    model = served(live, counted(live, HISTORY))
    fit = live.fit(HISTORY)
    model.use_fit(fit and stored(fit))
    assert predict(model, UNSEEN) == predict(live.train(HISTORY), UNSEEN)


def test_no_questions_give_no_tags(live):
    emptied = counted(live, HISTORY)
    emptied.fold(HISTORY, [])
    for counts in (live.load_counts(None), emptied):
        assert predict(served(live, counts), UNSEEN[:1]) == [Prediction([], [], 0)]
    assert live.fit([]) is None


def test_rules_act_and_can_be_undone(live):
    model = served(live, counted(live, HISTORY))
    questions = [Question("Yeast dough"), Question("Is sous vide safe?"), Question("Kettle")]
    before = predict(model, questions)
    model.use_rules(blocked=["bread"], declared=["sous-vide", "tea"])
    blocked, naming, other = predict(model, questions)
    assert "bread" in before[0].tags
    assert "bread" not in blocked.ranked
    assert "sous-vide" in naming.tags
    assert "sous-vide" not in other.tags
    assert len(set(other.ranked)) == len(other.ranked)
    model.use_rules([], [])
    assert predict(model, questions) == before


def test_a_declared_name_counts_less_in_a_body_and_where_it_has_gone_untagged(live):
    model = served(live, counted(live, HISTORY))
    model.use_rules(blocked=[], declared=["sous-vide", "kettle", "sous-chef"])
    in_title, in_body = Question("Is sous vide safe?"), Question("Is it safe?", "Sous vide")
    assert probability(model, in_title, "sous-vide") > probability(model, in_body, "sous-vide") > 0
    assert "sous-chef" not in predict(model, [in_title])[0].tags
    assert predict(model, [Question("Kettle for oolong")])[0].tags == ["tea"]
    assert set(model.explain(in_title, ["sous-vide"])[0].words) == {"sous", "vide"}
    together = predict(model, [in_title, in_body, *UNSEEN])
    assert together == [predict(model, [one])[0] for one in (in_title, in_body, *UNSEEN)]


def test_evidence_is_spelt_as_written_and_matters(live):
    model = served(live, counted(live, HISTORY))
    model.use_fit(live.fit(HISTORY))
    question = Question("Yeasts for tea", "<p>My DOUGH and kettle</p>")
    bread, tea = model.explain(question, ["bread", "tea"])
    assert set(bread.words) == {"Yeasts", "DOUGH"}
    assert (bread.name_appears, tea.name_appears) == (False, True)
    without = Question("for tea", "<p>My and kettle</p>")
    assert probability(model, without, "bread") < probability(model, question, "bread")


def test_signatures_tell_methods_and_languages_apart():
    lives = [
        methods.live_method(n, tongue)
        for n in methods.LIVE_NAMES
        for tongue in ("english", "german")
    ]
    assert len({live.signature for live in lives}) == len(lives)
    for live in lives:
        methods.warm(live)
