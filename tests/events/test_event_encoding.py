import base64

import orjson
import pytest

from tagloop.events import encode_rejection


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
