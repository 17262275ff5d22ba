"""How well a question spells out a tag's name."""

import numpy as np

from tagloop.kernels import Bytes, Floats, Ints, step
from tagloop.keyindex import probe
from tagloop.methods.default.names import JOINED, NAME_TERMS, NAME_WORDS
from tagloop.methods.default.rows import QUESTIONS, TITLES
from tagloop.methods.default.served import Tags
from tagloop.methods.default.vectors import Vectors
from tagloop.text.scan import family
from tagloop.text.terms import IN_BODY, IN_TITLE, PLACE

(
    TITLE_SHARE,  # of the name's words
    TEXT_SHARE,
    TITLE_HIT_RATE,  # how often a title with the name's most telling term had the tag
    TEXT_HIT_RATE,
    WHOLE_HIT_RATE,  # the better of those two, for a name that is there whole
    TITLE_PHRASE,
    BODY_PHRASES,
    NAME_WEIGHT,  # of the name's words in the question's vector
    NAME_PLACE,
    NAME_LENGTH,
    NAMING_RATE,  # how many of the tag's questions hold its name
    TITLE_NAMING_RATE,
) = range(12)
NAME_SIGNALS = 12


@step
def _phrases(vectors: Vectors, text: int, tags: Tags, tag: int, length: int) -> int:
    found = 0
    for at in range(vectors.word_bounds[text], vectors.word_bounds[text + 1] - length + 1):
        place = 0
        while place < length and vectors.words[at + place] == tags.name_terms[tag, place]:
            place += 1
        found += place == length
    return found


@step
def chance_by_name(signals: Floats) -> np.float32:
    """The least probability of a declared tag that nobody has used, from its name signals.

    A name that the site has never seen is even odds in a title, and half that in a body. Each
    earlier question that had the name without the tag lowers them.
    """
    in_title = signals[TITLE_PHRASE] * signals[TITLE_HIT_RATE]
    in_body = signals[TEXT_HIT_RATE] / 2 if signals[BODY_PHRASES] > 0 else 0
    return np.float32(2.5 * max(in_title, in_body))


@step
def mark_families(vectors: Vectors, question: int, families: Bytes, on: bool) -> None:
    """Mark the word families of the question's body 1 and of its title 2, or clear the marks."""
    for text, mark in ((2 * question + 1, 1), (2 * question, 2)):
        for at in range(vectors.word_bounds[text], vectors.word_bounds[text + 1]):
            families[family(vectors.words[np.uint64(at)])] = mark * on


@step
def match_families(families: Bytes, tags: Tags, tag: int) -> tuple[float, float]:
    """The share of the name's words that have a relative in the title, and in the text."""
    length = in_title = in_text = 0
    while length < NAME_WORDS and tags.name_terms[tag, length] != 0:
        mark = families[family(tags.name_terms[tag, length])]
        length, in_title, in_text = length + 1, in_title + (mark == 2), in_text + (mark > 0)
    return in_title / max(length, 1), in_text / max(length, 1)


@step
def has_whole_name(vectors: Vectors, term: int, slots: Ints, tags: Tags, tag: int) -> bool:
    """Whether the term is the name as one word, or its question has every word of the name."""
    for part in range(NAME_WORDS):
        key = tags.name_terms[tag, part]
        if key != 0 and slots[probe(slots, vectors.keys, key)] < 0:
            return bool(vectors.keys[term] == tags.name_terms[tag, JOINED])
    return True


@step
def match_name(
    vectors: Vectors,
    question: int,
    slots: Ints,
    tags: Tags,
    tag: int,
    with_phrases: bool,
    signals: Floats,
) -> None:
    """Fill in the name signals. `slots` index the question's terms.

    Phrases take a pass over the whole text, and do not bear on the shares or the hit rates.
    """
    length = in_title = in_text = title_phrases = body_phrases = 0
    title_rate = text_rate = weight = earliness = np.float32(0)
    named = title_named = tags.sizes[tag]
    joined = False
    for part in range(NAME_TERMS):
        key = tags.name_terms[tag, part]
        if key == 0:
            continue
        count, title_count = tags.name_counts[tag, part, 0], tags.name_counts[tag, part, 1]
        if part < NAME_WORDS:
            length += 1
            named, title_named = min(named, count), min(title_named, title_count)
        term = slots[probe(slots, vectors.keys, key)]
        if term < 0:
            continue
        holders = max(vectors.heads[term, QUESTIONS], count)
        text_rate = max(text_rate, np.float32((count + 0.3) / (holders + 1.5)))
        titled = vectors.facts[term, IN_TITLE] > 0
        if titled:
            titles = max(vectors.heads[term, TITLES], title_count)
            title_rate = max(title_rate, np.float32((title_count + 0.3) / (titles + 1.5)))
        weight += vectors.weights[term] ** 2
        earliness = max(earliness, np.float32(4 / (4 + vectors.facts[term, PLACE])))
        if part < NAME_WORDS:
            in_text += 1
            in_title += titled
        if part == JOINED or (part == 0 and tags.name_terms[tag, 1] == 0):
            title_phrases, body_phrases = titled, vectors.facts[term, IN_BODY]
            joined = part == JOINED
    if with_phrases and length > 1 and in_text == length:
        title_phrases += _phrases(vectors, 2 * question, tags, tag, length)
        body_phrases += _phrases(vectors, 2 * question + 1, tags, tag, length)
    title_share = 1.0 if title_phrases else in_title / max(length, 1)
    text_share = 1.0 if joined else in_text / max(length, 1)
    signals[TITLE_SHARE], signals[TEXT_SHARE] = title_share, text_share
    signals[TITLE_HIT_RATE], signals[TEXT_HIT_RATE] = title_rate, text_rate
    signals[WHOLE_HIT_RATE] = max(title_rate * (title_share == 1), text_rate * (text_share == 1))
    signals[TITLE_PHRASE] = title_phrases > 0
    signals[BODY_PHRASES] = body_phrases / (body_phrases + 2)
    signals[NAME_WEIGHT], signals[NAME_PLACE] = np.sqrt(weight), earliness
    signals[NAME_LENGTH] = 1 / max(length, 1)
    signals[NAMING_RATE] = (named + 1) / (tags.sizes[tag] + 2)
    signals[TITLE_NAMING_RATE] = (title_named + 0.5) / (tags.sizes[tag] + 2)
