import pytest

from tagloop.events import question_from


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://example.org/q/1?a=b#c", "https://example.org/q/1?a=b#c"),
        (" HTTP://example.org ", "HTTP://example.org"),
        ("", ""),
        ("javascript:alert(1)//https://example.org", None),
        ("data:text/html,x", None),
        ("//example.org", None),
        ("https://", None),
        ("https://example.org/\x1b[2J", None),
        ("https://example.org/" + "x" * 2000, None),
        ({"href": "https://example.org"}, None),
    ],
)
def test_only_a_web_address_is_kept_and_no_url_costs_its_question(url, kept):
    assert question_from({"id": 1, "title": "Why?", "url": url}, 0).content.url == kept
