"""Users' text on a terminal."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""One line that cannot steer a terminal. The escapes are JSON's, so JSON keeps its meaning.

    >>> print(printable("red\x1b[31m"))
    red\u001b[31m
    """
    if text.isprintable():
        return text
    return UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
