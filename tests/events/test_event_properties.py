import contextlib
import json

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from tagloop.events import (
    EventError,
    confirmation_from,
    decode_confirmation,
    decode_question,
    encode_event,
    encode_rejection,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
any_text = st.text(st.characters(), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=2),
    max_leaves=4,
)
names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)
valid = st.fixed_dictionaries(
    {"id": names | st.integers(-(2**63), 2**63), "tags": st.lists(names, max_size=4)},
    optional={
        "site": st.none() | names,
        "title": st.none() | st.text(max_size=8),
        "body": st.none() | st.text(max_size=8),
        "at": st.none() | st.floats(0, 1.7e9),
        "deleted": st.none() | st.booleans(),
        "automatic": st.none() | st.booleans(),
    },
)
FIELDS = ["id", "site", "title", "body", "at", "tags", "deleted", "automatic"]


@seeded
@given(valid, st.booleans())
def test_bytes_mappings_and_encoding_agree(event, escaped):
    confirmation = confirmation_from(event, 1.0)
    raw = json.dumps(event, ensure_ascii=escaped).encode()
    assert decode_confirmation(raw, 1.0) == confirmation
    assert decode_confirmation(encode_event(confirmation), 2.0) == confirmation


@seeded
@given(valid, st.sampled_from(FIELDS), values)
def test_any_value_is_kept_faithfully_or_refused_by_name(event, field, value):
    try:
        confirmation = confirmation_from({**event, field: value}, 1.0)
    except EventError as refusal:
        assert refusal.field == field or (field == "deleted" and refusal.field == "tags")
    else:
        assert decode_confirmation(encode_event(confirmation), 1.0) == confirmation


@seeded
@given(valid, st.integers(0, 60), st.binary(max_size=4))
def test_damaged_bytes_raise_nothing_but_a_refusal(event, position, damage):
    raw = json.dumps(event).encode()
    raw = raw[:position] + damage + raw[position + 1 :]
    with contextlib.suppress(EventError):
        assert decode_question(raw, 1.0).id
    rejection = encode_rejection("why", raw, topic="t", partition=0, offset=0)
    assert orjson.loads(rejection)["bytes"] == len(raw)
