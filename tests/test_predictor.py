from types import SimpleNamespace

from tagloop.predictor import Predictor
from tagloop.questions import Question
from tagloop.rules import NO_RULES
from tagloop.settings import Settings
from tagloop.suggestions import Evidence, Prediction
from tagloop.track_records.outcomes import add_outcomes
from tagloop.track_records.verdicts import TrackRecords

PREDICTION = Prediction(["bread", "yeast", "oven"], [0.94, 0.6, 0.55], 2)
EVIDENCE = [Evidence(["Bread"], True), Evidence(["rise"], False), Evidence([], False)]
ASKED = [("42", Question("Why is my bread flat?"))]


def predictor(prediction=PREDICTION, rules=NO_RULES, **settings):
    """A predictor whose model always gives this prediction; without one, it has no model."""
    model = SimpleNamespace(
        predict=lambda batch, *_: [prediction] * len(batch),
        explain=lambda *_: EVIDENCE,
    )
    proven = {tag: [] for tag in ("bread", "yeast", "oven")}
    for _ in range(50):
        add_outcomes(proven, list(proven), [0.99] * 3, proven, rules)
    records = SimpleNamespace(get=lambda rules: TrackRecords(proven, {}, rules))
    live = prediction and SimpleNamespace(ruled=model, rules=rules, records=records, version="v1")
    return Predictor("cooking", Settings(**settings).site("cooking"), live)


def test_a_site_with_no_model_gets_empty_lists():
    empty = {"site": "cooking", "id": "42", "tags": [], "model": None, "suggestions": []}
    assert predictor(None).events(ASKED, explain=True) == [empty]


def test_more_tags_can_be_chosen_than_suggested():
    (event,) = predictor(Prediction(list("abcdefg"), [0.9] * 7, 7)).events(ASKED)
    assert event["tags"] == list("abcdefg")
    assert event["suggestions"] == [{"tag": tag, "probability": 0.9} for tag in "abcde"]


def test_confident_lists_the_chosen_tags_at_the_threshold():
    assert "confident" not in predictor().events(ASKED)[0]
    assert predictor(auto_threshold=0.94).events(ASKED)[0]["confident"] == ["bread"]
    assert predictor(auto_threshold=0.5).events(ASKED)[0]["confident"] == ["bread", "yeast"]


def test_evidence_stands_beside_its_suggestion():
    second = predictor().events(ASKED, explain=True)[0]["suggestions"][1]
    assert second == {"tag": "yeast", "probability": 0.6, "words": ["rise"], "name_appears": False}
