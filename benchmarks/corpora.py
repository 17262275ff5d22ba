"""Corpora as folders that hold `train.jsonl.gz` and `test.jsonl.gz`."""

import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tagloop.histories import Row, oldest_first, read_history

TUNING_SHARE = 0.15


class Split(NamedTuple):
    train: list[Row]
    test: list[Row]

    def for_tuning(self) -> Split:
        """The training questions alone, with their end in place of the test questions."""
        cut = round((1 - TUNING_SHARE) * len(self.train))
        return Split(self.train[:cut], self.train[cut:])


def load(corpus: Path) -> Split:
    train = oldest_first(read_history([corpus / "train.jsonl.gz"]))
    if _is_grouped_by_tag(train):
        random.Random(0).shuffle(train)  # or its end would hold only the last few categories
    return Split(train, read_history([corpus / "test.jsonl.gz"]))


def _is_grouped_by_tag(rows: Sequence[Row]) -> bool:
    changes = sum(first.tags != second.tags for first, second in pairwise(rows))
    return changes < len({row.tags for row in rows}) < len(rows) / 2
