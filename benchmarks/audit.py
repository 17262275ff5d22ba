"""How much planted disorder `tagloop audit` finds in real questions.

Run as `python -m benchmarks.audit TRAIN_FILE...`.
"""

import random
import sys
import time
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from tagloop.audit.report import Report
from tagloop.audit.run import audit
from tagloop.histories import History, oldest_first
from tagloop.methods import live_method
from tagloop.questions import Question
from tagloop.rules import Rules

MISTAGGED_SHARE = 0.04
PLANTED_TAGS = 10
MIN_USES = 30  # of a tag that is split or renamed
RENAMED_FROM = 0.7  # of the history

type Questions = dict[str, Question]


class Found(NamedTuple):
    mistagged: float  # the share of the top 4% that were given another question's tags
    synonyms: int  # of ten tags that were each split in two at random, how many are in the top 20
    faded: int  # of ten that were renamed, how many are in the top 20 with their new name first
    seconds: float  # for one audit


def measure(path: str, seed: int = 0) -> Found:
    rows = oldest_first(list(History(path)))
    history = {row.id: Question(row.title, row.body, tuple(row.tags)) for row in rows}
    rng, ids = random.Random(seed), list(history)

    spoilt = set(rng.sample(ids, round(MISTAGGED_SHARE * len(ids))))
    swapped = {
        id: replace(history[id], tags=history[rng.choice(ids)].tags) for id in sorted(spoilt)
    }
    mistagged = _audit(history | swapped, len(spoilt)).mistagged

    uses = Counter(tag for question in history.values() for tag in question.tags)
    common = sorted(tag for tag, count in uses.items() if count >= MIN_USES)
    new_names = {tag: f"planted{at}" for at, tag in enumerate(rng.sample(common, PLANTED_TAGS))}
    split = _audit(_renamed(history, new_names, rng.sample(ids, len(ids) // 2)), 20)
    pairs = [set(pair.tags) for pair in split.synonyms]

    started = time.perf_counter()
    faded = _audit(_renamed(history, new_names, ids[int(RENAMED_FROM * len(ids)) :]), 20).faded
    return Found(
        sum(each.id in spoilt for each in mistagged) / len(spoilt),
        sum(set(pair) in pairs for pair in new_names.items()),
        sum(each.replaced_by[:1] == [new_names.get(each.tag)] for each in faded),
        time.perf_counter() - started,
    )


def _renamed(history: Questions, new_names: dict[str, str], ids: list[str]) -> Questions:
    return history | {
        id: replace(history[id], tags=tuple(new_names.get(tag, tag) for tag in history[id].tags))
        for id in ids
    }


def _audit(history: Questions, limit: int) -> Report:
    return audit(live_method(), history, Rules(), max_tags=5, limit=limit)


if __name__ == "__main__":
    for file in sys.argv[1:]:
        for each_seed in range(3):
            print(file, measure(file, each_seed), flush=True)
