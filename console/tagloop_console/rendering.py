"""A question's body as HTML that is safe to show."""

import html
import re
from functools import lru_cache
from typing import Any

import nh3
from markdown_it import MarkdownIt

from tagloop.questions import Text

MAX_SHOWN = 50_000  # characters of a title or a body
_MAX_LISTED = 200

_KEPT = frozenset(
    re.findall(
        r"\w+",
        """a abbr b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i
        img ins kbd li ol p pre s samp small span strike strong sub summary sup table tbody td
        tfoot th thead tr tt u ul var""",
    )
)
_CLEANER = nh3.Cleaner(
    tags=set(_KEPT),
    attributes={
        "*": set(),
        "a": {"href"},
        "img": {"src", "alt"},
        "ol": {"start"},
        **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
    },
    url_schemes={"http", "https", "mailto"},
)
_OPENS_AS_HTML = re.compile(r"\s*<(p|pre|div|blockquote|[ou]l|h[1-6]|table)[\s>]", re.IGNORECASE)
_TAG_START = re.compile(r"<(?!!--)(/?)([^\s/<>]*+)")


def _as_text_unless_kept(markup: str) -> str:
    """The sanitizer would drop `vector<int>` or a `<script>`, which a moderator must see."""
    return _TAG_START.sub(
        lambda tag: tag[0] if tag[2].lower() in _KEPT else f"&lt;{tag[1]}{tag[2]}", markup
    )


def _render_html(_: Any, tokens: Any, index: int, *__: Any) -> str:
    return _as_text_unless_kept(tokens[index].content)


_MARKDOWN = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("html_block", _render_html)
_MARKDOWN.add_render_rule("html_inline", _render_html)


@lru_cache(maxsize=32)  # An open page asks for its question again every few seconds.
def render(body: str) -> str:
    """A body that is HTML from end to end stays so. Any other is read as Markdown.

    >>> render('Is `a < b` in vector<int>? <b onclick="x">Yes</b>')
    '<p>Is <code>a &lt; b</code> in vector&lt;int&gt;? <b>Yes</b></p>'
    """
    is_html = _OPENS_AS_HTML.match(body) and (body.rstrip().endswith(">") or len(body) == MAX_SHOWN)
    markup = _as_text_unless_kept(body) if is_html else _MARKDOWN.render(body)
    return _CLEANER.clean(markup).strip()


def listed_title(question: Text) -> str:
    """What stands for a question in a list: its title, or else the start of its body."""
    if title := question.title.strip():
        return title[:_MAX_LISTED]
    text = html.unescape(nh3.clean(question.body[: 10 * _MAX_LISTED], tags=set()))
    return " ".join(text.split())[:_MAX_LISTED]
