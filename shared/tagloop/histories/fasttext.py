"""fastText's training lines: words and `__label__` tags, in any order."""

import re
from collections.abc import Iterator

from tagloop.histories.fields import RawRow
from tagloop.histories.limits import numbered_lines
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    with source.text() as text:
        for number, line in numbered_lines(text):
            if line := line.removeprefix("\ufeff").strip():
                title = LABEL.sub("", line).strip()
                yield RawRow(number, {"title": title, "tags": LABEL.findall(line)})
