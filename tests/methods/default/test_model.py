import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.made_up import made_up_questions
from tagloop import Tagger
from tagloop.histories import read_history
from tagloop.methods import live_method
from tagloop.questions import Question


def tags_for(model, title, body=""):
    return model.predict([Question(title, body)], 5).predictions()[0].tags


@pytest.fixture(scope="module")
def devops(corpus):
    return [read_history([corpus("devops", split)]) for split in ("train", "test")]


def test_two_confirmations_are_enough_to_tell_two_tags_apart():
    history = [
        Question("Why is my dough so sticky?", "", ("bread",)),
        Question("How do I keep the yolk runny?", "", ("eggs",)),
    ]
    model = live_method().train(history)
    assert tags_for(model, "Sticky dough") == ["bread"]
    assert tags_for(model, "A green yolk") == ["eggs"]


def test_a_tag_that_came_after_the_fit_is_proposed_from_its_counts(devops):
    method, history = live_method(), devops[0]
    counts = method.load_counts(None)
    counts.fold((), history)
    model = method.load_model(counts.serve())
    model.use_fit(method.fit(history))
    titles = ["Zorblax will not start", "Upgrading a zorblax cluster", "Where are zorblax logs?"]
    lessons = [Question(title, "", ("new thing",)) for title in titles]
    model.apply(counts.serve_delta(counts.fold((), lessons)))
    assert "new thing" in tags_for(model, "Backing up zorblax")
    assert "new thing" not in tags_for(model, "Backing up Jenkins")


def test_a_declared_tag_goes_to_the_questions_that_name_it(devops):
    model = live_method().train(devops[0])
    model.use_rules((), ["quibbler", "using"])
    assert "quibbler" in tags_for(model, "Is a Quibbler worth having?")
    assert "using" not in tags_for(model, "Using Docker with Jenkins")


def test_taking_out_the_evidence_lowers_the_probability(devops):
    model = live_method().train(devops[0])
    explained = 0
    for question in devops[1][:60]:
        tag, probability = model.predict([question], 5).predictions()[0].suggestions[0]
        [evidence] = model.explain(question, [tag])
        assert all(word in f"{question.title} {question.body}" for word in evidence.words)
        pattern = re.compile(
            rf"(?<![^\W_])({'|'.join(map(re.escape, evidence.words))})(?![^\W_])", re.I
        )
        without = Question(pattern.sub(" ", question.title), pattern.sub(" ", question.body))
        [after] = model.predict([without], 16).predictions()
        if evidence.words:
            explained += 1
            assert (
                dict(zip(after.ranked, after.probabilities, strict=True)).get(tag, 0) < probability
            )
    assert explained > 55


def test_the_tagger_takes_any_iterables_and_missing_fields():
    history = [{"title": "Flat loaf", "tags": [" Bread"]}, {"body": "Green yolk", "tags": {"eggs"}}]
    tagger = Tagger.train(iter([*history, {"title": "Untagged", "body": None}]))
    first, second = tagger.suggest(iter([{"title": "loaf"}, {"body": "yolk", "tags": 7}]))
    assert (first.tags, second.tags) == (["Bread"], ["eggs"])
    assert [suggestion.tag for suggestion in first.suggestions] == ["Bread", "eggs"]
    assert tagger.suggest([]) == []


def test_a_tagger_in_use_can_be_pickled_and_shared_by_threads():
    tagger = Tagger.train(question.given() for question in made_up_questions(400))
    asked = [question.given() for question in made_up_questions(600, seed=1)]
    expected = tagger.suggest(asked)
    assert pickle.loads(pickle.dumps(tagger)).suggest(asked) == expected
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(tagger.suggest, [asked] * 8)) == [expected] * 8


def test_the_rare_words_of_a_long_body_are_the_ones_that_count():
    common = " ".join(f"usual{number}" for number in range(300))
    history = [Question("Help", f"{common} rare{n % 20}", (f"tag{n % 20}",)) for n in range(200)]
    assert tags_for(live_method().train(history), "Help", f"{common} rare7") == ["tag7"]
