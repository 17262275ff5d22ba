"""From the analyzer's words back to what the author wrote."""

import html
import re

from tagloop.questions import Question, Text
from tagloop.text.words import words

# A run between ASCII or general punctuation, with the ending of c++ or c#.
_RUN = re.compile(
    r"[^\0-/:-@\[-`{-\xac\xae-\xbf\u2000-\u200b\u2010-\u205f]+(?:\+\+|#(?![a-zA-Z]))?"
)


def spelt_words(question: Text) -> list[str]:
    """Each word of the title and the body, in the first spelling that the author gave it.

    >>> spelt_words(Question("Café or CAFÉ?", "<p>Caf&eacute;s</p>"))
    ['Café', 'or', 'Café', 'Cafés']
    """
    runs = list(dict.fromkeys(_RUN.findall(html.unescape(f"{question.title} {question.body}"))))
    written: dict[str, str] = {}
    for run, (forms, _) in zip(runs, words(list(map(Question, runs)), None), strict=True):
        if len(forms) == 1:
            written.setdefault(forms[0], run)
    [(title, body)] = words([question], None)
    return [written.get(form, form) for form in title + body]
