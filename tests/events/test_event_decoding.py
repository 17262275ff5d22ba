import time

import orjson
import pytest
from msgspec.structs import replace

from tagloop.events import (
    MAX_EVENT_BYTES,
    Confirmation,
    EventError,
    QuestionEvent,
    check_time,
    decode_confirmation,
    decode_question,
    question_from,
)
from tagloop.questions import Content

NOW = 1_700_000_000.0
PLAIN = b'{"id": 7, "title": "Why?"}'


def event(**fields):
    return orjson.dumps({"id": 7, "title": "Why?", "tags": ["a"], **fields})


@pytest.mark.parametrize(
    "raw",
    [
        PLAIN,
        b"\xef\xbb\xbf" + PLAIN,
        b"\x00\x00\x00\x01\x7b" + PLAIN,
        b" \r\n" + PLAIN + b"\r\n",
        event(id="7"),
        event(id=7.0),
        event(site=None, body=None, at=None),
        event(owner={"name": ["x"]}),
    ],
)
def test_what_producers_ordinarily_send_is_the_same_question(raw):
    assert decode_question(raw, NOW) == QuestionEvent("default", "7", Content(title="Why?"), NOW)


def test_an_empty_field_differs_from_an_omitted_one():
    assert decode_question(event(body=""), NOW).content.body == ""
    assert decode_question(event(title=None, body="text"), NOW).content.title is None


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"", "json: not JSON"),
        (b"title=hello", "json: not JSON"),
        (b'{"id": 7, "title": "caf\xe9"}', "encoding: not UTF-8 at byte 23"),
        (b"[" * 100_000, "json: nested too deeply"),
        (b"[]", "event: expected a JSON object, got a list"),
        (b'{"title": "Why?"}', "id: is missing"),
        (event(id=" "), "id: is empty"),
        (event(id=True), "id: expected a string or an integer, got a boolean"),
        (event(id=1.5), "id: 1.5 is not an exact integer"),
        (b'{"id": 123456789012345678901234567890}', "id: 1.2345678901234568e+29 is not an exact"),
        (event(id="x" * 513), "id: 513 characters is over the limit of 512"),
        (event(site="s" * 201), "site: 201 characters is over the limit of 200"),
        (event(site="a\x1b[2J"), "site: has the control character U+001B"),
        (event(site=3), "site: expected a string, got a number"),
        (event(title=["Why?"]), "title: expected a string, got a list"),
        (event(body={}), "body: expected a string, got an object"),
        (rb'{"id": 7, "title": "a", "body": "\ud83d"}', "body: has a lone surrogate"),
        (event(at="yesterday"), "at: expected an ISO 8601 time or epoch seconds, got 'yesterday'"),
        (event(at=True), "at: expected an ISO 8601 time or epoch seconds, got a boolean"),
        (event(at="9999-12-31T23:59:59-12:00"), "at: is more than a day in the future"),
        (event(at=NOW * 1000), "at: is more than a day in the future (send epoch seconds, not"),
        (event(at="0001-01-01T00:00:00Z"), "at: is not a time since 1970"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("decode", [decode_question, decode_confirmation])
def test_a_bad_event_is_refused_with_its_field(decode, raw, reason):
    with pytest.raises(EventError) as refusal:
        decode(raw, NOW)
    assert str(refusal.value).startswith(reason)
    assert refusal.value.field == reason.partition(":")[0]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"tags": None}, "tags: is missing"),
        ({"tags": "a b"}, "tags: expected a list of strings, got a string"),
        ({"tags": ["a", None]}, "tags: expected each tag to be a string, got null"),
        ({"tags": ["t" * 201]}, "tags: 201 characters is over the limit of 200"),
        ({"tags": ["a\0b"]}, "tags: has the control character U+0000"),
        ({"tags": list(map(str, range(101)))}, "tags: 101 tags is over the limit of 100"),
        ({"deleted": "false"}, "deleted: expected true or false, got a string"),
        ({"automatic": 1}, "automatic: expected true or false, got a number"),
    ],
)
def test_a_bad_confirmation_is_refused(fields, reason):
    with pytest.raises(EventError) as refusal:
        decode_confirmation(event(**fields), NOW)
    assert str(refusal.value).startswith(reason)


@pytest.mark.parametrize("title", [None, "", " \n\xa0"])
def test_blank_text_is_no_text(title):
    with pytest.raises(EventError, match="needs text"):
        decode_question(event(title=title), NOW)
    confirmation = decode_confirmation(event(title=title, body=""), NOW)
    assert confirmation.content == Content()


def test_the_kinds_of_confirmation():
    def decoded(raw):
        return decode_confirmation(raw, NOW)

    unconfirmed = Confirmation("default", "7", Content(), NOW, ())
    assert decoded(b'{"id": 7, "tags": []}') == unconfirmed
    assert decoded(b'{"id": 7, "deleted": true}') == replace(unconfirmed, deleted=True)
    assert decoded(event(automatic=True)).automatic
    assert decoded(event(tags=[" Good First Issue", "C#", "c#"])).tags == ("Good First Issue", "C#")


@pytest.mark.parametrize(
    "spelling",
    [
        1_700_000_000,
        "1700000000",
        "2023-11-14T22:13:20Z",
        "2023-11-14t22:13:20z",
        "2023-11-14 22:13:20",
        "2023-11-14 22:13:20 UTC",
        "2023-11-14T23:13:20.000000000+01:00",
        "2023-11-14T17:13:20-0500",
    ],
)
def test_spellings_of_one_time(spelling):
    assert check_time(spelling) == NOW


def test_a_record_stamped_in_the_future_cannot_win_for_ever():
    next_year = time.time() + 365 * 86400
    with pytest.raises(EventError, match="timestamp: is more than a day"):
        decode_question(PLAIN, next_year)
    assert decode_question(event(at=NOW), next_year).at == NOW


def test_a_megabyte_passes_even_escaped():
    raw = b'{"id": 7, "body": "' + rb"\u044f" * 2**19 + b'"}'
    assert decode_question(raw, NOW).content.body == "я" * 2**19
    with pytest.raises(EventError, match=r"size: .* over the limit"):
        decode_question(event(body="x" * MAX_EVENT_BYTES), NOW)


def test_a_lone_surrogate_in_a_mapping_is_refused():
    with pytest.raises(EventError, match="site: has a lone surrogate"):
        question_from({"id": 7, "title": "Why?", "site": "a\udc00"}, NOW)
