import pickle

import pytest

from support.help_desk import ASKED, ENCODER, HISTORY
from tagloop import Rules, Tagger
from tagloop.encoders.vectors import SiteVectors
from tagloop.errors import InputError
from tagloop.methods.default.meaning import signals

pytestmark = pytest.mark.slow
ROWS = [each.given() for each in HISTORY]


def test_a_saved_or_copied_tagger_answers_alike_and_encodes_no_history_again(tmp_path, monkeypatch):
    tagger = Tagger.train(ROWS, encoder=ENCODER)
    tagger.save(tmp_path / "desk.tagger")
    copies = Tagger.load(tmp_path / "desk.tagger"), pickle.loads(pickle.dumps(tagger))
    assert [each.suggest([*ASKED]) for each in copies] == [tagger.suggest([*ASKED])] * 2
    encoded, encode = [], SiteVectors._encode
    monkeypatch.setattr(
        SiteVectors, "_encode", lambda s, q: encoded.append(q.title) or encode(s, q)
    )
    copies[0].refit()
    assert sorted(encoded) == sorted(tagger.tags)


def test_similar_questions_follow_what_is_learned_and_forgotten():
    tagger, row = Tagger.train(ROWS, encoder=ENCODER), {"title": "Lost shipment", "tags": ["Lost"]}

    def nearest():
        return tagger.suggest(["My shipment is lost"], explain=True)[0].similar[0]

    before = nearest()
    assert before.tags == ["delivery"]
    tagger.learn([row])
    assert (nearest().title, nearest().tags) == ("Lost shipment", ["Lost"])
    assert nearest().similarity > 0.8 > before.similarity
    tagger.forget([row])
    assert nearest() == before
    assert Tagger.train(ROWS).suggest(["My parcel"], explain=True)[0].similar == []


def test_an_explanation_does_not_search_again_for_each_word(monkeypatch):
    tagger, searched, nearest = Tagger.train(ROWS, encoder=ENCODER), [], signals.nearest

    def noting(space, asked, count):
        searched.append(len(asked.vectors))
        return nearest(space, asked, count)

    monkeypatch.setattr(signals, "nearest", noting)
    (prediction,) = tagger.suggest(["My parcel never came to my address"], explain=True)
    assert prediction.suggestions[0].words and set(searched) == {1}


def test_on_day_one_tags_come_from_their_names_or_descriptions():
    tagger = Tagger(encoder=ENCODER, rules=Rules().declare(*ASKED.values()))
    assert [each.tags for each in tagger.suggest([*ASKED])] == [[tag] for tag in ASKED.values()]
    described = {"Q1": "Parcels that are late", "Q2": "Getting money back", "Q3": "Signing in"}
    tagger.rules = Rules().describe(described)
    assert [each.ranked[0] for each in tagger.suggest([*ASKED])] == [*described]


def test_a_description_is_kept_with_its_declaration():
    rules = Rules().declare("Q1", description=" Late\nparcels").add_synonym("q1", "post")
    assert Rules.from_json(rules.as_json()) == rules
    assert rules.descriptions_by_key["post"] == "Late parcels"
    assert rules.declare("q1").descriptions == {"Q1": "Late parcels"}
    assert (
        rules.declare("q1", description="").descriptions == rules.undeclare("q1").descriptions == {}
    )
    with pytest.raises(InputError, match="1,000 characters"):
        rules.declare("q1", description="x" * 1001)


def test_only_the_default_method_takes_an_encoder():
    with pytest.raises(InputError, match="only the default method"):
        Tagger("nb", encoder=ENCODER)
