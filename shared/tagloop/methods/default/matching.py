"""How well a question spells out a tag's name."""

from typing import Any

import numpy as np

from tagloop.kernels import Bytes, Floats, Keys, step
from tagloop.keyindex import probe
from tagloop.methods.default.names import JOINED, NAME_TERMS, NAME_WORDS
from tagloop.methods.default.served import Tags
from tagloop.methods.default.vectors import Vector
from tagloop.text.keys import family
from tagloop.text.terms import Terms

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
def _phrases(words: Keys, tags: Tags, tag: np.uint32, length: int) -> int:
    found = 0
    for at in range(len(words) - length + 1):
        place = 0
        while place < length and words[at + place] == tags.name_terms[tag, place]:
            place += 1
        found += place == length
    return found


@step
def chance_by_name(signals: Floats, place: int) -> np.float32:
    """The least probability of a declared tag that nobody has used, from its name signals.

    A name that the site has never seen is even odds in a title, and half that in a body. Each
    earlier question that had the name without the tag lowers them.
    """
    in_title = signals[TITLE_PHRASE, place] * signals[TITLE_HIT_RATE, place]
    in_body = signals[TEXT_HIT_RATE, place] / 2 if signals[BODY_PHRASES, place] > 0 else 0
    return np.float32(2.5 * max(in_title, in_body))


@step
def mark_families(terms: Terms, families: Bytes, on: bool) -> None:
    """Mark the word families of the question's body 1 and of its title 2, or clear the marks."""
    for key in terms.keys[terms.first_of_body :]:
        families[family(key)] = on
    for key in terms.title:
        families[family(key)] = 2 * on


@step
def match_families(families: Bytes, tags: Tags, tag: np.uint32) -> tuple[np.float32, np.float32]:
    """The share of the name's words that have a relative in the title, and in the text."""
    length = in_title = in_text = 0
    for part in range(NAME_WORDS):
        key = tags.name_terms[tag, part]
        mark = families[family(key)] * (key != 0)
        length, in_title, in_text = (
            length + (key != 0),
            in_title + (mark == 2),
            in_text + (mark > 0),
        )
    share = np.float32(1) / np.float32(max(length, 1))
    return np.float32(in_title) * share, np.float32(in_text) * share


@step
def has_whole_name(terms: Terms, key: np.uint64, tags: Tags, tag: np.uint32) -> bool:
    """Whether the key is the name as one word, or the question has every word of the name."""
    for part in range(NAME_WORDS):
        word = tags.name_terms[tag, part]
        if word != 0 and terms.slots[probe(terms.slots, terms.keys, word)] < 0:
            return bool(key == tags.name_terms[tag, JOINED])
    return True


@step
def _ratio(above: Any, below: Any) -> np.float32:
    return np.float32(above) / np.float32(below)


@step
def match_name(
    vector: Vector, tags: Tags, tag: np.uint32, with_phrases: bool, signals: Floats, place: int
) -> None:
    """Fill in one place of the name signals.

    Phrases take a pass over the whole text, and do not bear on the shares or the hit rates.
    """
    terms = vector.terms
    length = in_title = in_text = title_phrases = body_phrases = 0
    title_rate = text_rate = weight = earliness = np.float32(0)
    named = title_named = tags.sizes[tag]
    joined = False
    is_one_word = tags.name_terms[tag, 1] == 0
    for part in range(1 if is_one_word else NAME_TERMS):
        key = tags.name_terms[tag, part]
        if key == 0:
            continue
        count, title_count = tags.name_counts[tag, part, 0], tags.name_counts[tag, part, 1]
        if part < NAME_WORDS:
            length += 1
            named, title_named = min(named, count), min(title_named, title_count)
        term = terms.slots[probe(terms.slots, terms.keys, key)]
        if term < 0:
            continue
        text_rate = max(text_rate, _ratio(count + 0.3, max(vector.holders[term], count) + 1.5))
        titled = terms.in_title[term] > 0
        titles = max(vector.titles[term], title_count)
        title_rate = max(title_rate, _ratio(titled * (title_count + 0.3), titles + 1.5))
        weight += vector.weights[term] * vector.weights[term]
        earliness = max(earliness, _ratio(4, 4 + terms.places[term]))
        if part < NAME_WORDS:
            in_text += 1
            in_title += titled
        if part == JOINED or is_one_word:
            title_phrases, body_phrases = titled, terms.in_body[term]
            joined = part == JOINED
    if with_phrases and length > 1 and in_text == length:
        title_phrases += _phrases(terms.title, tags, tag, length)
        body_phrases += _phrases(terms.body, tags, tag, length)
    length = max(length, 1)
    in_title, in_text = length if title_phrases else in_title, length if joined else in_text
    signals[TITLE_SHARE, place] = _ratio(in_title, length)
    signals[TEXT_SHARE, place] = _ratio(in_text, length)
    signals[TITLE_HIT_RATE, place], signals[TEXT_HIT_RATE, place] = title_rate, text_rate
    signals[WHOLE_HIT_RATE, place] = max(
        title_rate * (in_title == length), text_rate * (in_text == length)
    )
    signals[TITLE_PHRASE, place] = title_phrases > 0
    signals[BODY_PHRASES, place] = _ratio(body_phrases, body_phrases + 2)
    signals[NAME_WEIGHT, place], signals[NAME_PLACE, place] = np.sqrt(weight), earliness
    signals[NAME_LENGTH, place] = _ratio(1, length)
    signals[NAMING_RATE, place] = _ratio(named + 1, tags.sizes[tag] + 2)
    signals[TITLE_NAMING_RATE, place] = _ratio(title_named + 0.5, tags.sizes[tag] + 2)
