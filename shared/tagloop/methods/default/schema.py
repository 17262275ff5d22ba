"""Names every signal that the ranker reads, and every array that is stored.

Row numbers, the names of the shipped weights, validation and the signature all follow from this.
"""

import hashlib
from enum import IntEnum
from typing import Self

import numpy as np

from tagloop.kernels.simd import LANES
from tagloop.methods.stored import ArraySpec

# Raise this when a signal or an array keeps its name but gets other values.
REVISION = 3
ENCODER_REVISION = 1  # The same for `Meaning` and `VECTORS`, and for what is encoded of a text.

CANDIDATES = LANES  # for each question, so that one vector register holds a signal of them all
PROPOSED = 7  # So many of the tags that an encoder proposes may displace other candidates.
HIDDEN_UNITS = 32
MAX_TAGS = 1 << 23
MAX_COUNT = 2**31 - 1


class _Rows(IntEnum):
    meaning: str

    def __new__(cls, meaning: str) -> Self:
        member = int.__new__(cls, len(cls.__members__))
        member._value_, member.meaning = int(member), meaning
        return member


class Signal(_Rows):
    """A question's signals are a table of (signals, CANDIDATES). A member is its row's number."""

    # signals/lexical.py
    BAYES = "the Naive Bayes log ratio of the query's terms"
    COSINE = "the cosine of the query to the tag's centroid"
    TITLE_COSINE = "the part of that cosine that comes from the title"
    VOTES = "the weighted sum of the terms' votes"
    SQUARED_VOTES = "the weighted sum of the squares of those votes"
    COVERAGE = "the share of the query's weight on terms that have a posting for the tag"
    BEST_TITLE_VOTE = "the greatest vote of a word of the title"
    BEST_PAIR_VOTE = "the greatest vote of a word pair of the title"
    BEST_BODY_VOTE = "the greatest vote of a word of the body"
    TITLE_NOISY_OR = "the probability that at least one term of the title is right about the tag"
    RELATIVE_BAYES = "`BAYES`, as a share of the best candidate's"
    RELATIVE_COSINE = "`COSINE`, likewise"
    RELATIVE_TITLE_COSINE = "`TITLE_COSINE`, likewise"
    RELATIVE_VOTES = "`VOTES`, likewise"
    RELATIVE_SQUARED_VOTES = "`SQUARED_VOTES`, likewise"
    RELATIVE_COVERAGE = "`COVERAGE`, likewise"
    RELATIVE_BEST_TITLE_VOTE = "`BEST_TITLE_VOTE`, likewise"
    RELATIVE_BEST_PAIR_VOTE = "`BEST_PAIR_VOTE`, likewise"
    RELATIVE_BEST_BODY_VOTE = "`BEST_BODY_VOTE`, likewise"
    RELATIVE_TITLE_NOISY_OR = "`TITLE_NOISY_OR`, likewise"
    # signals/names.py
    TITLE_SHARE = "the share of the words of the tag's name that the title has"
    TEXT_SHARE = "the share of those words that the whole question has"
    TITLE_HIT_RATE = "how often a title with the name's most telling term has had the tag"
    TEXT_HIT_RATE = "how often a question with that term has had the tag"
    WHOLE_HIT_RATE = "the better of the two hit rates, where the whole name is there"
    TITLE_PHRASE = "whether the title has the name's words side by side"
    BODY_PHRASES = "how often the body has them so"
    NAME_WEIGHT = "the weight of the name's terms in the query"
    NAME_PLACE = "how early in the question a term of the name comes"
    NAME_LENGTH = "one over the number of words in the name"
    NAMING_RATE = "the share of the tag's questions that hold its name"
    TITLE_NAMING_RATE = "the share of the tag's questions that hold its name in the title"
    # signals/context.py
    RETRIEVAL_SCORE = "the score by which the tag became a candidate"
    RETRIEVAL_RANK = "one over the candidate's rank by that score"
    # signals/names.py
    TITLE_FAMILIES = "the share of the name's words that begin like a word of the title"
    TEXT_FAMILIES = "the share of the name's words that begin like any word of the question"
    # signals/context.py
    LOG_PRIOR = "the logarithm of the share of questions that have the tag"
    YOUTH = "one over the root of the number of questions that have the tag"
    TITLE_LENGTH = "the logarithm of the number of words in the title"
    BODY_LENGTH = "the logarithm of the number of words in the body"
    SITE_SIZE = "the logarithm of the number of confirmed questions"
    TAGS_EACH = "how many tags a question of the site has, on average"
    UNKNOWN_SHARE = "the share of the question's words that no confirmed question has"
    TITLE_UNKNOWN_SHARE = "the same share among the words of the title"
    COMMON_SHARE = "the share of the question's words that a twentieth of all questions have"
    # signals/svm.py
    IS_FITTED = "whether the fit knows the tag; if not, the other signals of the fit are zero"
    SHORT_TREND = "the tag's use in the last few hundred questions, against its use in all"
    MEDIUM_TREND = "the tag's use in the last twentieth of the history, against its use in all"
    LONG_TREND = "the tag's use in the last quarter of the history, against its use in all"
    WORDING_MARGIN = "the margin of the SVM that reads how the question is worded"
    SUBJECT_MARGIN = "the margin of the SVM that reads the question's rare words"
    WORDING_BEHIND = "how far the wording margin is below the best candidate's"
    SUBJECT_BEHIND = "how far the subject margin is below the best candidate's"
    WORDING_AHEAD = "how far the wording margin is above all the other candidates'"
    SUBJECT_AHEAD = "how far the subject margin is above all the other candidates'"
    # signals/cooccurrence.py. Only the second stage reads these, so they come last.
    FIRST_LOGIT = "the log odds of the first stage's probability"
    FIRST_PROBABILITY = "the first stage's probability"
    OTHERS = "the sum of the other candidates' first probabilities"
    BEHIND_BEST = "how far the first probability is below the best candidate's"
    FOLLOWS = "how often the likely candidates bring this tag along"
    LEADS = "how often this tag brings the likely candidates along"
    AFFINITY = "how much more often than by chance it goes with them"
    NAME_INSIDE = "whether its name is part of a likely one's, as `windows` is of `windows-10`"
    NAME_AROUND = "whether a likely candidate's name is part of its own"
    NAME_OVERLAP = "whether it shares a word with a likely candidate's name"


class Meaning(_Rows):
    """The signals of an encoder. Where there is one, these rows lie above those of `Signal`."""

    # meaning/signals.py
    SHARP_VOTES = "the tag's share of the neighbours' votes, of which the nearest count by far most"
    LOG_VOTES = "the logarithm of that share"
    BROAD_VOTES = "its share of votes in which all the neighbours count"
    NEAREST = "the cosine to the nearest neighbour with the tag, or else to the farthest neighbour"
    FAMILIARITY = "the cosine to the nearest neighbour of all"
    LOCAL_FIT = "what a kernel ridge regression on the neighbours predicts for the tag"
    RIDGE = "what a linear ridge regression on all the confirmed questions predicts for it"
    CENTROID = "the cosine to the mean vector of the tag's questions"
    WHITENED = "that cosine, once every direction has been scaled to vary alike"
    NAME = "the cosine to the tag's name and description"
    NAME_SHARE = "the tag's share of a softmax over the candidates' `NAME`"
    NEAREST_LEAD = "how far `NEAREST` is above the best of the other candidates'"
    LOCAL_FIT_LEAD = "`LOCAL_FIT`, likewise"
    RIDGE_LEAD = "`RIDGE`, likewise"
    CENTROID_LEAD = "`CENTROID`, likewise"
    WHITENED_LEAD = "`WHITENED`, likewise"
    NAME_LEAD = "`NAME`, likewise"


SIGNALS, MEANINGS = len(Signal), len(Meaning)


def stage_signals(has_encoder: bool) -> dict[str, list[str]]:
    """Name the rows, from the top, that each of the ranker's two networks reads."""
    names = [*(Meaning.__members__ if has_encoder else ()), *Signal.__members__]
    return {"first": names[: names.index(Signal.FIRST_LOGIT.name)], "second": names}


# A row of a sparse table says where a term's cells lie, and how many questions and titles hold it.
START, LENGTH, CAPACITY, DOC_FREQ, TITLE_FREQ = range(ROW_WIDTH := 5)
# A cell of the counts is a tag's number, and how many of its questions and titles hold the term.
TAG, COUNT, TITLE_COUNT = range(CELL_WIDTH := 3)
POSTING_WIDTH = 2  # See `index/posting_codec.py`.
# A name's terms are its first words, the pairs of those, and all of it as one word. Zero is none.
NAME_WORDS = 4
JOINED_NAME = 2 * NAME_WORDS - 1
NAME_TERMS = JOINED_NAME + 1
TRENDS = 3
SUCCESSORS = 3  # of one faded tag, at most

_COUNTED = (0, MAX_COUNT)
_TAGS = {
    "tags": ArraySpec(np.int32, ("tags",), "tag numbers", (0, MAX_TAGS - 1), distinct=True),
    "names": ArraySpec(np.uint8, ("name bytes",), "those tags' names, as a JSON list"),
}
_SHARED = {
    "keys": ArraySpec(np.uint64, ("terms",), "each term's key", distinct=True),
    "rows": ArraySpec(np.int32, ("terms", ROW_WIDTH), "each term's row; it indexes `cells`"),
    **_TAGS,
}
# The trainer's exact counts.
COUNTS = {
    "keys": ArraySpec(np.uint64, ("terms",), "each term's key, in ascending order"),
    "packed": ArraySpec(np.uint8, ("bytes",), "their rows, as `index/packed_rows.py` writes them"),
    **_TAGS,
    "questions": ArraySpec(np.int64, (1,), "how many are counted", _COUNTED),
    "sizes": ArraySpec(np.int32, ("tags",), "how many questions have each tag", (1, MAX_COUNT)),
}
# What one fold adds to the counts. Any of the numbers may be negative.
DELTA = {
    **_SHARED,
    "cells": ArraySpec(np.int32, ("cells", CELL_WIDTH), "the counts; `TAG` is one of `tags`"),
    "questions": ArraySpec(np.int64, (1,), "how many are counted", (-MAX_COUNT, MAX_COUNT)),
    "sizes": ArraySpec(np.int32, ("tags",), "how many questions have each tag"),
}
# What a worker loads. A delta holds the new values of the terms and tags that it touched.
SERVED = {
    **_SHARED,
    "cells": ArraySpec(np.int32, ("cells", POSTING_WIDTH), "postings, each for a tag in use"),
    "questions": ArraySpec(np.int64, (1,), "how many are counted", _COUNTED),
    "sizes": ArraySpec(np.int32, ("tags",), "how many questions have each tag", _COUNTED),
    "tag_keys": ArraySpec(np.uint64, ("tags",), "each tag's key as a term"),
    "name_terms": ArraySpec(np.uint64, ("tags", NAME_TERMS), "the terms of each tag's name"),
    "name_counts": ArraySpec(
        np.int32, ("tags", NAME_TERMS, 2), "the tag's questions and titles with each", _COUNTED
    ),
}
# With an encoder, the counts and what they serve both have these too. A row is a question.
VECTORS = {
    "row_keys": ArraySpec(np.uint64, ("rows",), "a hash of its id, text and tags", distinct=True),
    "row_texts": ArraySpec(np.uint64, ("rows",), "a hash of its text"),
    "row_ids": ArraySpec(np.uint8, ("id bytes",), "the ids, as a JSON list"),
    "row_copies": ArraySpec(np.int32, ("rows",), "how many times it is counted"),
    "row_vectors": ArraySpec(np.int8, ("rows", "width"), "its vector; zeros in a removal"),
    "row_sizes": ArraySpec(np.int32, ("rows",), "how many of `row_tags` are its own", _COUNTED),
    "row_tags": ArraySpec(np.int32, ("row tags",), "the rows' tags, each one of `tags`"),
    "name_vectors": ArraySpec(np.int8, ("tags", "width"), "the vector of each tag's name"),
}
# A fit is the SVMs, the corrections and, on a site with enough questions, a ranker of its own.
SVMS = {
    "tag_keys": ArraySpec(np.uint64, ("tags",), "the fitted tags' keys", distinct=True),
    "tag_sizes": ArraySpec(np.int32, ("tags",), "their questions at the time", _COUNTED),
    "trends": ArraySpec(np.float32, (TRENDS, "tags"), "their trends, shortest first"),
    "weights": ArraySpec(np.int16, ("weights",), "a table of 2ⁿ weights, and one for each tag"),
    "phrasing": ArraySpec(np.float32, (1,), "the weight of the body's phrasing", (0, 100)),
}
CORRECTIONS = {
    "novelty_limit": ArraySpec(np.float32, (1,), "the novelty that few own questions pass", (0, 2)),
    "faded_keys": ArraySpec(np.uint64, ("faded",), "the faded tags' keys", distinct=True),
    "faded_kept": ArraySpec(
        np.float32, ("faded",), "the share of its probability it keeps", (0, 1)
    ),
    "successor_keys": ArraySpec(np.uint64, ("faded", SUCCESSORS), "the tags that took its place"),
    "successor_shares": ArraySpec(np.float32, ("faded", SUCCESSORS), "their shares of it", (0, 1)),
}


def _ranker(has_encoder: bool) -> dict[str, ArraySpec]:
    return {
        f"{stage}_{part}": ArraySpec(np.float32, *spec)
        for stage, names in stage_signals(has_encoder).items()
        for part, spec in {
            "means": ((len(names),), "each signal's mean", None),
            "deviations": ((len(names),), "its standard deviation", (1e-3, 1e6)),
            "hidden": ((len(names) + 1, HIDDEN_UNITS), "its weights; then the biases", None),
            "output": ((HIDDEN_UNITS + 1,), "each unit's weight; then the bias", None),
        }.items()
    }


def _digest(revision: int, rows: type[_Rows], *groups: dict[str, ArraySpec]) -> str:
    arrays = [
        (name, np.dtype(spec.dtype).str, spec.shape)
        for group in groups
        for name, spec in group.items()
    ]
    return hashlib.sha256(repr((revision, [*rows.__members__], arrays)).encode()).hexdigest()[:8]


RANKER, ENCODER_RANKER = _ranker(False), _ranker(True)
DIGEST = _digest(REVISION, Signal, COUNTS, DELTA, SERVED, SVMS, CORRECTIONS, RANKER)
ENCODER_DIGEST = _digest(ENCODER_REVISION, Meaning, VECTORS)
