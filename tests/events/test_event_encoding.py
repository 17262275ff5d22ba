import base64

import orjson
import pytest

from tagloop.events import encode_rejection, prediction_event
from tagloop.suggestions import Evidence, Prediction

PREDICTION = Prediction(["bread", "yeast", "oven"], [0.94, 0.6, 0.55], 2)


def encoded(*arguments):
    return prediction_event("cooking", "42", *arguments)


def test_a_site_with_no_model_gets_empty_lists():
    empty = {"site": "cooking", "id": "42", "tags": [], "model": None, "suggestions": []}
    assert encoded(None, None) == empty


def test_more_tags_can_be_chosen_than_suggested():
    event = encoded(Prediction(list("abcdefg"), [0.9] * 7, 7), "v1")
    assert event["tags"] == list("abcdefg")
    assert event["suggestions"] == [{"tag": tag, "probability": 0.9} for tag in "abcde"]


def test_confident_lists_the_chosen_tags_at_the_threshold():
    assert "confident" not in encoded(PREDICTION, "v1")
    assert encoded(PREDICTION, "v1", 0.94)["confident"] == ["bread"]
    assert encoded(PREDICTION, "v1", 0.5)["confident"] == ["bread", "yeast"]


def test_evidence_stands_beside_its_suggestion():
    evidence = [Evidence(["Bread"], True), Evidence(["rise"], False), Evidence([], False)]
    second = encoded(PREDICTION, "v1", None, evidence)["suggestions"][1]
    assert second == {"tag": "yeast", "probability": 0.6, "words": ["rise"], "name_appears": False}


def rejection(value, reason="why", key=None):
    return encode_rejection(reason, value, topic="t", partition=0, offset=7, key=key)


def test_a_rejection_holds_the_original():
    assert orjson.loads(rejection('{"title": "é"}'.encode()))["value"] == '{"title": "é"}'
    assert base64.b64decode(orjson.loads(rejection(b"caf\xe9"))["value_base64"]) == b"caf\xe9"


@pytest.mark.parametrize("unit", [b"\x01", b"\xff", b"\x01" * 99 + b"\xff"])
def test_a_rejection_always_fits(unit):
    value = unit * (2_000_000 // len(unit))
    raw = rejection(value, reason="\ud800" * 10**6, key=value)
    assert len(raw) < 1_000_000
    assert orjson.loads(raw)["truncated"]
