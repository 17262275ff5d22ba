"""A question's body as text for a moderator to read."""

import html
import re

_STARTS_AS_HTML = re.compile(r"\s*<(p|pre|div|blockquote|[ou]l|h[1-6])[\s>]", re.IGNORECASE)
_TAG = re.compile(r"<(/?)(\w++)(?:\s[^<>]*+|/)?>")
_PRE_CODE = re.compile(r"(<pre\b[^<>]*+>)<code\b[^<>]*+>|</code>(</pre>)")
_BLOCKS = ["p", "div", "blockquote", "ul", "ol", "hr", "h1", "h2", "h3", "h4", "h5", "h6"]
_INLINE = ["a", "b", "i", "em", "strong", "span", "sub", "sup", "kbd"]
# For each formatting tag, what stands in for its opening and its closing.
_STAND_INS = {
    **dict.fromkeys(_BLOCKS, ("\n\n", "\n\n")),
    **dict.fromkeys(_INLINE, ("", "")),
    "pre": ("\n```\n", "\n```\n"),
    "code": ("`", "`"),
    "li": ("\n• ", ""),
    "br": ("\n", ""),
}


def readable(body: str) -> str:
    """An HTML body loses its plain formatting. Any other tag, or body, stays as it was written.

    >>> readable("<p>Is <code>a &lt; b</code>? <img src=x></p>")
    'Is `a < b`? <img src=x>'
    """
    if not _STARTS_AS_HTML.match(body):
        return body
    tidied = _PRE_CODE.sub(r"\1\2", body).replace("\n<li>", "<li>").replace("<li><p>", "<li>")
    return html.unescape(_TAG.sub(_stand_in, tidied)).strip()


def _stand_in(tag: re.Match[str]) -> str:
    stand_ins = _STAND_INS.get(tag[2].lower())
    return stand_ins[bool(tag[1])] if stand_ins else tag[0]
