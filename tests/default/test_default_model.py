import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.default_ranker import fit_ranker
from support.made_up import made_up_questions
from tagloop import Tagger, TagloopError
from tagloop.histories import read_history
from tagloop.methods import live_method
from tagloop.methods.default.ranker import default_ranker
from tagloop.questions import Question
from tagloop.text.words import words

CATALOGUE = {f"unused{number}" for number in range(20_000)}
# What a fine-tuned transformer scores on these test splits.
TRANSFORMER_F1 = {
    "cooking": 0.555,
    "crypto": 0.558,
    "devops": 0.613,
    "so-java": 0.482,
    "fasttext-cooking": 0.568,
    "superuser-titles": 0.536,
    "physics-titles": 0.499,
}


def mean_f1(model, questions):
    predictions = model.predict(questions, 5).predictions()
    return np.mean(
        [
            2 * len({*found.tags} & {*question.tags}) / (len(found.tags) + len(question.tags))
            for found, question in zip(predictions, questions, strict=True)
        ]
    )


def tags_for(model, title, body=""):
    return model.predict([Question(title, body)], 5).predictions()[0].tags


@pytest.fixture(scope="module")
def devops(corpus):
    return [read_history([corpus("devops", split)]) for split in ("train", "test")]


@pytest.mark.parametrize("name", TRANSFORMER_F1)
def test_it_beats_the_transformer(corpus, name):
    model = live_method().train(read_history([corpus(name, "train")]))
    assert mean_f1(model, read_history([corpus(name, "test")])) > TRANSFORMER_F1[name]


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
    model.apply(counts.serve_change(counts.fold((), lessons)))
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


def test_a_history_sorted_by_category_does_as_well_as_a_mixed_one(corpus):
    history = read_history([corpus("trec6", "train")])
    mixed, asked = history[:-1000], history[-1000:]
    grouped = sorted(mixed, key=lambda question: question.tags)
    scores = [mean_f1(live_method().train(part), asked) for part in (mixed, grouped)]
    assert scores[1] > scores[0] - 0.015


def test_the_script_fits_a_ranker_of_the_shipped_shape():
    fitted, shipped = fit_ranker([made_up_questions(400)]).arrays(), default_ranker().arrays()
    assert {name: part.shape for name, part in fitted.items()} == {
        name: part.shape for name, part in shipped.items()
    }


def test_the_tagger_takes_any_iterables_and_missing_fields():
    history = [{"title": "Flat loaf", "tags": [" Bread"]}, {"body": "Green yolk", "tags": {"eggs"}}]
    tagger = Tagger.train(iter([*history, {"title": "Untagged", "body": None}]))
    first, second = tagger.suggest(iter([{"title": "loaf"}, {"body": "yolk", "tags": 7}]))
    assert (first.tags, second.tags) == (["bread"], ["eggs"])
    assert [suggestion.tag for suggestion in first.suggestions] == ["bread", "eggs"]
    assert tagger.suggest([]) == []


def test_a_tagger_in_use_can_be_pickled_and_shared_by_threads():
    tagger = Tagger.train(question._asdict() for question in made_up_questions(400))
    asked = [question._asdict() for question in made_up_questions(600, seed=1)]
    expected = tagger.suggest(asked)
    assert pickle.loads(pickle.dumps(tagger)).suggest(asked) == expected
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(tagger.suggest, [asked] * 8)) == [expected] * 8


def test_the_rare_words_of_a_long_body_are_the_ones_that_count():
    common = " ".join(f"usual{number}" for number in range(300))
    history = [Question("Help", f"{common} rare{n % 20}", (f"tag{n % 20}",)) for n in range(200)]
    assert tags_for(live_method().train(history), "Help", f"{common} rare7") == ["tag7"]


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([], "no question with tags"),
        ({"title": "a", "tags": ["b"]}, "expected a list of questions"),
        (["a"], "question 1: expected a mapping"),
        ([{"title": "a", "tags": "b c"}], "question 1: tags: expected a list of strings"),
        ([{"title": "a", "tags": ["b"]}, {"title": 7}], "question 2: title: expected a string"),
        ([{"Title": "a", "tags": ["b"]}], "question 1: has neither title nor body"),
    ],
)
def test_the_tagger_names_a_mistake(history, cause):
    with pytest.raises(TagloopError, match=cause):
        Tagger.train(history)


def test_a_catalogue_of_declared_tags_costs_little(devops):
    history, asked = devops[0][:-400], devops[0][-400:]
    model = live_method().train(history)
    before = mean_f1(model, asked)
    model.use_rules((), {word for title, _ in words(asked, None) for word in title} | CATALOGUE)
    assert mean_f1(model, asked) > before - 0.04
