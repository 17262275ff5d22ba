"""fastText's training lines: words and `__label__` tags, in any order."""

import re
from collections.abc import Iterator

from tagloop.histories.fields import RawRow
from tagloop.histories.limits import numbered_lines
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

# The literal comes before the look behind it, so that the search can skip to it.
LABEL = re.compile(r"__label__(?<!\S__label__)(\S*)\s*")


def read(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        for number, line in numbered_lines(text):
            if line := line.removeprefix("\ufeff").strip():
                title = LABEL.sub("", line).strip()
                yield RawRow(number, {"title": title, "tags": LABEL.findall(line)})
