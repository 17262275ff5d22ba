"""The passage of a question that an encoder reads: its title, and the prose that opens its body."""

import html
import re

from tagloop.questions import Text

# An encoder reads 128 tokens, so these bound the cost of a huge text and cut off nothing it reads.
_MAX_SCANNED = 20_000
_MAX_LENGTH = 1000
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|(?<=\])\(http[^\s)]*\)", re.DOTALL)
_CODE_BLOCK = re.compile(r"<pre\b.*?(?:</pre>|\Z)|```.*?(?:```|\Z)", re.DOTALL)
_ELEMENT = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>")


def passage(question: Text) -> str:
    """Code blocks are left out, unless they are all there is.

    >>> from tagloop.questions import Question
    >>> passage(Question("Flat bread", "<p>Salt &amp; yeast</p><pre>x = 1</pre>"))
    'Flat bread Salt & yeast'
    """
    text = question.title[:_MAX_LENGTH]
    if question.body:
        body = _UNSEEN.sub(" ", question.body[:_MAX_SCANNED])
        prose = _ELEMENT.sub(" ", _CODE_BLOCK.sub(" ", body))
        text = f"{text} {prose if prose.strip() else _ELEMENT.sub(' ', body)}"
    text = " ".join(html.unescape(text).split(None, _MAX_LENGTH // 4)[: _MAX_LENGTH // 4])
    return text[:_MAX_LENGTH].encode(errors="ignore").decode()
