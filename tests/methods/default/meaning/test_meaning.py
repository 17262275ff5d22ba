"""The model with the real encoder: its kernels beside NumPy, and the promises of a live model."""

import json
import random

import numpy as np
import pytest

from support import golden
from support.help_desk import ASKED, ENCODER, HISTORY
from support.meaning_reference import meaning_signals, unit
from support.reference import network
from support.training_site import made_up
from tagloop.errors import DamagedError
from tagloop.methods import live_method
from tagloop.methods.default import schema
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.meaning.index import MeaningIndex, without_vectors
from tagloop.methods.default.meaning.space import nearest, space_of
from tagloop.methods.default.ranking.ranker import SHIPPED_ENCODER_RANKER, shipped_ranker
from tagloop.methods.default.schema import MEANINGS, PROPOSED, Meaning, Signal
from tagloop.methods.default.signals.svm import NO_SVMS
from tagloop.methods.default.training.examples import add_second_stage, ranker_examples
from tagloop.questions import Question
from tagloop.text.words import word_keys

pytestmark = pytest.mark.slow
QUESTIONS = [Question(title) for title in ASKED]


@pytest.fixture(scope="module")
def method():
    return live_method(encoder=ENCODER)


def counted(method, history):
    counts = method.load_counts(None)
    counts.fold((), history)
    return counts


def answers(model, questions=QUESTIONS):
    return model.predict(questions, 5).predictions()


@pytest.fixture(scope="module")
def site(method):
    """It has more tags than a question has candidates."""
    titled = [each for each in golden.varied_questions(200, 0) if each.title]
    history = list({each.title: Question(each.title, "", each.tags) for each in titled}.values())
    history, asked = history[:-12], history[-12:]
    served = counted(method, history).serve()
    index = ServingIndex("english", without_vectors(served))
    reading = MeaningIndex(method.vectors, served, index).read(method.vectors.asked(asked))
    words, shown = word_keys(asked, "english"), np.full_like(reading.proposed, -1)
    found = ranker_examples(index.arrays, NO_SVMS.beside(index), words, shown, reading.proposed)
    return history, asked, served, index, reading, found[0], reading.beside(*found)


def test_every_signal_equals_the_references(method, site):
    history, asked, _, index, _, candidates, tables = site
    source, tags = method.vectors, [each.tags for each in history]
    names = dict(zip(index.names, source.tags(index.names), strict=True))
    for vector, row, table in zip(source.asked(asked), candidates, tables, strict=True):
        own = [index.names[tag] for tag in row[row >= 0]]
        expected = meaning_signals(vector, source.asked(history), tags, names, own)
        assert expected.keys() == Meaning.__members__.keys()
        for signal in Meaning:
            found = table[signal, : len(own)]
            assert found == pytest.approx(expected[signal.name], abs=0.01), signal.name


def test_the_probabilities_are_the_networks_on_all_the_signals(method, site):
    _, asked, served, index, _, candidates, tables = site
    ranker, tables = shipped_ranker(has_encoder=True), tables.copy()
    add_second_stage(index.arrays, ranker.first.layers(), candidates, tables)
    predictions = method.load_model(served).predict(asked, 16).predictions()
    for prediction, row, table in zip(predictions, candidates, tables, strict=True):
        first, second = (network(ranker.arrays(), stage, table.T) for stage in ranker._fields)
        names = [index.names[tag] for tag in row[row >= 0]]
        expected = dict(zip(names, 0.35 * first + 0.65 * second, strict=False))
        found = dict(zip(prediction.ranked, prediction.probabilities, strict=True))
        assert found == pytest.approx(expected, abs=1e-3)


def test_the_tags_that_meaning_proposes_are_candidates(site):
    *_, reading, candidates, tables = site
    for proposed, row, table in zip(reading.proposed, candidates, tables, strict=True):
        assert {*proposed[:PROPOSED]} - {-1} <= {*row}
        assert len({*row}) == len(row)
        assert row[table[Meaning.SHARP_VOTES].argmax()] == proposed[0]
    assert (tables[:, MEANINGS + Signal.RETRIEVAL_SCORE] == 0).any(), "words alone missed some"


def test_the_search_finds_nearly_all_that_an_exact_one_does():
    generator = np.random.default_rng(0)
    topics = generator.normal(size=(5020, 30)) @ generator.normal(size=(30, 384))
    vectors = (topics * 4).clip(-127, 127).astype(np.int8)
    centre, keys = np.zeros(384, np.float32), np.arange(5000, dtype=np.uint64)
    rows, _ = nearest(
        space_of(centre, vectors[20:], keys), space_of(centre, vectors[:20], keys), 48
    )
    exact = np.argsort(-unit(vectors[:20] * 1.0) @ unit(vectors[20:] * 1.0).T)[:, :48]
    assert (
        np.mean([np.isin(one, other).mean() for one, other in zip(exact, rows, strict=True)]) > 0.98
    )


def test_the_shipped_ranker_has_every_signal():
    weights = json.loads(SHIPPED_ENCODER_RANKER.read_text())["second"]
    assert [*weights] == [*Meaning.__members__, *Signal.__members__, "biases", "output"]


def test_meaning_finds_the_tag_where_no_word_is_shared(method):
    assert [each.tags for each in answers(method.train(HISTORY))] == [[t] for t in ASKED.values()]


def test_an_answer_does_not_depend_on_its_batch(method):
    model, questions = method.train(HISTORY), [*QUESTIONS, *golden.TEXTS, Question("")]
    together = answers(model, questions)
    method.vectors.encoder.encode.cache_clear()
    assert together == [answers(model, [each])[0] for each in questions]
    assert together[-1].tags == []


def test_any_order_of_folding_and_unfolding_equals_a_recount(method):
    generator, pool = random.Random(0), made_up(30) + HISTORY * 2
    counts, present = method.load_counts(None), []
    replica = method.load_counts(counts.dump())
    for _ in range(12):
        generator.shuffle(present)
        gone, added = generator.randint(0, len(present)), generator.sample(pool, 9)
        replica.apply(counts.fold(present[:gone], added))
        present = present[gone:] + added
    fresh = counted(method, present)
    assert counts.differences(fresh) == replica.differences(fresh) == []
    assert answers(method.load_model(counts.serve())) == answers(method.load_model(fresh.serve()))
    other = counted(method, [Question(present[0].title + "!", present[0].body, present[0].tags)])
    assert "vectors differ" in other.differences(counted(method, present[:1]))[-1]


def test_a_delta_teaches_a_new_tag_and_its_reverse_leaves_no_trace(method):
    counts = counted(method, HISTORY)
    model = method.load_model(counts.serve())
    lesson, asked = Question("My laptop screen is cracked", "", ("t7",)), Question("Broken display")
    near = model.neighbours(asked, 3)
    model.apply(counts.serve_delta(counts.fold((), [lesson])))
    assert answers(model, [asked])[0].ranked[0] == "t7"
    removal = counts.fold([lesson], ())
    model.apply(counts.serve_delta(removal))
    assert "t7" not in answers(model, [asked])[0].ranked
    assert model.neighbours(asked, 3) == near
    vector = method.vectors.asked([lesson]).tobytes()
    for arrays in (removal, counts.dump(), counts.serve()):
        assert vector not in arrays["row_vectors"].tobytes()


@pytest.mark.parametrize("name", schema.VECTORS)
def test_damaged_vectors_are_refused_and_change_nothing(method, name):
    counts = counted(method, HISTORY[1:])
    model = method.load_model(counts.serve())
    before, delta = answers(model), counts.serve_delta(counts.fold((), HISTORY[:1]))
    wrong = [delta | {name: delta[name][:-1]}, {key: delta[key] for key in delta.keys() - {name}}]
    for arrays in [*wrong, delta | {"row_tags": delta["row_tags"] + 99}]:
        with pytest.raises(DamagedError):
            model.apply(arrays)
    assert answers(model) == before
