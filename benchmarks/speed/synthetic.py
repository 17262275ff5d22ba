"""Synthetic questions, sized like Stack Overflow's. They measure cost, never accuracy.

Lengths are log-normal. Words follow Zipf's law, repeat within a question, and in part belong to
its tags. Tags are drawn apart from each other, which makes more pairs of tags than a real site has.
"""

import csv
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.inputs import Event
from tagloop.kernels import bounds_of

TAGS = 30_000
TAGS_FOR_A_QUESTION = (0.12, 0.26, 0.29, 0.20, 0.13)  # the shares with one to five
WORDS = 5_000_000
MEDIAN_BODY_WORDS, BODY_SIGMA = 190, 0.85
TOPICAL_IN_TITLE, TOPICAL_IN_BODY, REPEATED_IN_BODY, NAMED_IN_TITLE = 0.45, 0.2, 0.45, 0.5

_WORDS_OF_A_TAG, _TOPICAL_WORDS = 2000, 200_000
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
_MARKUP = (",", ".", "</p>\n<p>", "<code>", "</code>", "();", "&lt;", "=")
_SPELLING_BYTES = 12
_CHUNK = 2000


class Synthetic:
    """`frequencies` is a CSV with TagName and Count. Without it, tags follow Zipf's law too."""

    def __init__(self, frequencies: Path | None = None) -> None:
        self._spellings = _spellings()
        if frequencies:
            with frequencies.open(encoding="utf-8-sig", newline="") as file:
                counted = [(int(row["Count"]), row["TagName"]) for row in csv.DictReader(file)]
        else:
            counted = [(10**9 // (rank + 5), f"tag{rank}") for rank in range(TAGS)]
        counts, self._names = zip(*sorted(counted, reverse=True)[:TAGS], strict=True)
        self._shares = np.array(counts) / sum(counts)

    def questions(self, number: int, seed: int) -> Iterator[Event]:
        """The same for the same seed; a shorter run is the start of a longer."""
        random = np.random.default_rng(seed)
        for first in range(0, number, _CHUNK):
            for place, event in enumerate(self._chunk(random)[: number - first], first):
                yield {"id": f"{seed}-{place}", **event}

    def _chunk(self, random: np.random.Generator) -> list[Event]:
        tag_counts = 1 + random.choice(5, _CHUNK, p=TAGS_FOR_A_QUESTION)
        tags = random.choice(len(self._names), (_CHUNK, 5), p=self._shares)
        title_words = 4 + random.poisson(5, _CHUNK)
        body_words = random.lognormal(np.log(MEDIAN_BODY_WORDS), BODY_SIGMA, _CHUNK)
        body_words = body_words.clip(10, 5000).astype(np.int64)
        titles = self._texts(random, title_words, tags, tag_counts, TOPICAL_IN_TITLE, 0)
        bodies = self._texts(
            random, body_words, tags, tag_counts, TOPICAL_IN_BODY, REPEATED_IN_BODY
        )
        named = random.random(_CHUNK) < NAMED_IN_TITLE
        events = []
        for place, row in enumerate(tags.tolist()):
            names = list(dict.fromkeys(self._names[tag] for tag in row[: tag_counts[place]]))
            title = titles[place] + (names[0].replace("-", " ") if named[place] else "")
            events.append({"title": title, "body": f"<p>{bodies[place]}</p>", "tags": names})
        return events

    def _texts(
        self,
        random: np.random.Generator,
        lengths: Any,
        tags: Any,
        tag_counts: Any,
        topical: float,
        repeated: float,
    ) -> list[str]:
        bounds = bounds_of(lengths)
        owners = np.arange(_CHUNK).repeat(lengths)
        words = _zipf(random, WORDS, len(owners))
        places = np.flatnonzero(random.random(len(words)) < topical)
        tag = tags[owners[places], random.integers(tag_counts[owners[places]])]
        ranks = _zipf(random, _WORDS_OF_A_TAG, len(places))
        # A tag's words are scattered over the middle of the vocabulary, and shared with others.
        words[places] = 100 + (tag * 2_654_435_761 + ranks * 40_503) % _TOPICAL_WORDS
        places = np.flatnonzero(random.random(len(words)) < repeated)
        starts = bounds[owners[places]]
        words[places] = words[random.integers(starts, (starts + places) // 2 + 1)]
        letters = self._spellings[words]
        return [
            letters[start:end].tobytes().translate(None, b"\0").decode()
            for start, end in pairwise(bounds.tolist())
        ]


def _zipf(random: np.random.Generator, size: int, number: int) -> Any:
    """Ranks below `size`, as likely as (rank + 3) ** -1.25."""
    first, last = 3.0**-0.25, (size + 2.0) ** -0.25
    return (random.uniform(last, first, number) ** -4).astype(np.int64) - 3


def _spellings() -> Any:
    """Each rank's word and a space, padded with zeros. The commoner a word, the shorter."""
    syllables = np.array(_SYLLABLES, "S2")
    letters = np.zeros((WORDS, _SPELLING_BYTES // 2), "S2")
    digits = np.arange(WORDS) + len(syllables) - 20  # twenty words have one syllable
    for place in range(4):
        letters[:, place] = np.where(digits > 0, syllables[digits % len(syllables)], b"")
        digits //= len(syllables)
    letters[:, 4], letters[:, 5] = np.where(np.arange(WORDS) % 3, b"n", b"st"), b" "
    spellings = letters.view(f"V{_SPELLING_BYTES}").ravel()
    marks = np.array([f"{mark} " for mark in _MARKUP], f"S{_SPELLING_BYTES}")
    spellings[1 : 4 * len(marks) : 4] = marks.view(spellings.dtype)
    return spellings
