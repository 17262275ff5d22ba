import re

import pytest

from tagloop.histories import History
from tagloop_console.rendering import MAX_SHOWN, render


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("vector<int> & a < b\nnext", "<p>vector&lt;int&gt; &amp; a &lt; b<br>\nnext</p>"),
        ("<p>2 * 3 * 4, __init__</p>", "<p>2 * 3 * 4, __init__</p>"),
        ("<!-- a template's hint -->\n**Bug**", "<p><strong>Bug</strong></p>"),
        ("```rust\na<b>\n```", "<pre><code>a&lt;b&gt;\n</code></pre>"),
        ("<p><script>x</script></p>", "<p>&lt;script&gt;x&lt;/script&gt;</p>"),
        ('<p id="confirm" style="x"><img src="a" onerror="y"></p>', '<p><img src="a"></p>'),
        ('<p><a href="javascript:x">a</a></p>', '<p><a rel="noopener noreferrer">a</a></p>'),
    ],
)
def test_a_body_keeps_its_meaning_and_nothing_active(body, shown):
    assert render(body) == shown


@pytest.mark.parametrize("piece", ["<div>", "[", "*a ", "> ", "<", "`a``", "|a\n"])
@pytest.mark.slow
def test_a_body_of_endless_nesting_is_rendered(piece):
    assert len(render((piece * MAX_SHOWN)[:MAX_SHOWN])) < 20 * MAX_SHOWN


def test_real_questions_keep_their_links_and_show_no_markup(corpus):
    rows = list(History(corpus("so-java", "test")))
    for row in rows:
        shown = render(row.body[:MAX_SHOWN])
        for tag in ("img", "table", "a"):
            opening = rf"<{tag}[\s>]"
            assert len(re.findall(opening, shown)) == len(re.findall(opening, row.body[:MAX_SHOWN]))
        assert shown.count('<a href="http') == row.body[:MAX_SHOWN].count('<a href="http')
    assert sum("<img" in row.body for row in rows) > 30
