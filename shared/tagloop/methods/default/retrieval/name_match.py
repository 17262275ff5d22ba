"""How well a question spells out a tag's name."""

from typing import Any

import numpy as np

from tagloop.kernels import Floats, Keys, inline
from tagloop.kernels.key_index import probe
from tagloop.methods.default.index.serving import TagStats
from tagloop.methods.default.retrieval.query import Query
from tagloop.methods.default.schema import JOINED_NAME, NAME_TERMS, NAME_WORDS, Signal
from tagloop.text.terms import Terms


@inline
def has_whole_name(terms: Terms, key: np.uint64, tags: TagStats, tag: np.uint32) -> bool:
    """Whether the key is the name as one word, or the question has every word of the name."""
    for part in range(NAME_WORDS):
        word = tags.name_terms[tag, part]
        if word != 0 and terms.slots[probe(terms.slots, terms.keys, word)] < 0:
            return bool(key == tags.name_terms[tag, JOINED_NAME])
    return True


@inline
def probability_by_name(signals: Floats, lane: int) -> np.float32:
    """The least probability of a declared tag that nobody has used, from its name signals.

    A name that the site has never seen is even odds in a title, and half that in a body. Each
    earlier question that had the name without the tag lowers them.
    """
    in_title = signals[Signal.TITLE_PHRASE, lane] * signals[Signal.TITLE_HIT_RATE, lane]
    is_in_body = signals[Signal.BODY_PHRASES, lane] > 0
    in_body = signals[Signal.TEXT_HIT_RATE, lane] / 2 if is_in_body else 0
    return np.float32(2.5 * max(in_title, in_body))


@inline
def match_name(
    query: Query, tags: TagStats, tag: np.uint32, with_phrases: bool, signals: Floats, lane: int
) -> None:
    """Fill in the tag's name signals, in one column of `signals`.

    Phrases take a pass over the whole text, and do not bear on the shares or the hit rates.
    """
    terms = query.terms
    length = in_title = in_text = title_phrases = body_phrases = 0
    title_rate = text_rate = weight = earliness = np.float32(0)
    named = title_named = tags.sizes[tag]
    is_joined, is_one_word = False, tags.name_terms[tag, 1] == 0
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
        text_rate = max(text_rate, _ratio(count + 0.3, max(query.doc_freq[term], count) + 1.5))
        titled, titles = terms.in_title[term] > 0, max(query.title_freq[term], title_count)
        title_rate = max(title_rate, _ratio(titled * (title_count + 0.3), titles + 1.5))
        weight += query.weights[term] * query.weights[term]
        earliness = max(earliness, _ratio(4, 4 + terms.places[term]))
        if part < NAME_WORDS:
            in_text += 1
            in_title += titled
        if part == JOINED_NAME or is_one_word:
            title_phrases, body_phrases = titled, terms.in_body[term]
            is_joined = part == JOINED_NAME
    if with_phrases and length > 1 and in_text == length:
        title_phrases += _count_phrases(terms.title, tags, tag, length)
        body_phrases += _count_phrases(terms.body, tags, tag, length)
    length = max(length, 1)
    in_title, in_text = length if title_phrases else in_title, length if is_joined else in_text
    whole_rate = max(title_rate * (in_title == length), text_rate * (in_text == length))
    signals[Signal.TITLE_SHARE, lane] = _ratio(in_title, length)
    signals[Signal.TEXT_SHARE, lane] = _ratio(in_text, length)
    signals[Signal.TITLE_HIT_RATE, lane] = title_rate
    signals[Signal.TEXT_HIT_RATE, lane] = text_rate
    signals[Signal.WHOLE_HIT_RATE, lane] = whole_rate
    signals[Signal.TITLE_PHRASE, lane] = title_phrases > 0
    signals[Signal.BODY_PHRASES, lane] = _ratio(body_phrases, body_phrases + 2)
    signals[Signal.NAME_WEIGHT, lane] = np.sqrt(weight)
    signals[Signal.NAME_PLACE, lane] = earliness
    signals[Signal.NAME_LENGTH, lane] = _ratio(1, length)
    signals[Signal.NAMING_RATE, lane] = _ratio(named + 1, tags.sizes[tag] + 2)
    signals[Signal.TITLE_NAMING_RATE, lane] = _ratio(title_named + 0.5, tags.sizes[tag] + 2)


@inline
def _count_phrases(words: Keys, tags: TagStats, tag: np.uint32, length: int) -> int:
    found = 0
    for at in range(len(words) - length + 1):
        place = 0
        while place < length and words[at + place] == tags.name_terms[tag, place]:
            place += 1
        found += place == length
    return found


@inline
def _ratio(above: Any, below: Any) -> np.float32:
    return np.float32(above) / np.float32(below)
