"""Which words a suggestion rests on, found by scoring the question again without each."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from tagloop.kernels import Bounds, Flags, Floats, Ints, Keys, bounds_of, inline, kernel
from tagloop.kernels.structref import Box, content_of
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.index.tag_names import name_terms, tag_keys
from tagloop.methods.default.ranking.score import Limits, ModelArrays, Ranking
from tagloop.methods.default.retrieval.boilerplate import remove_boilerplate
from tagloop.methods.default.retrieval.query import Query, make_query, query_buffer
from tagloop.methods.default.schema import CANDIDATES, JOINED_NAME, NAME_WORDS
from tagloop.questions import Text
from tagloop.suggestions import Evidence
from tagloop.text.keys import FIRST_WORD
from tagloop.text.spellings import spelt_words
from tagloop.text.words import Words, word_keys

_PLACES = 9  # of a probability, whose small changes matter here
_MAX_TRIED = 64  # the question's heaviest words
_MAX_SCORED = 2_000_000  # words in all the trials, which bounds the cost of a huge body
_MAX_SHOWN = 5
_COMMON = 0.25  # of the questions
_MIN_SHARE = 0.1  # of the strongest word's effect


def explain(
    question: Text,
    tags: Sequence[str],
    index: ServingIndex,
    model: Box[ModelArrays],
    rank: Callable[[Words, Limits], Ranking],
) -> list[Evidence]:
    """`rank` scores variants of the question's words."""
    text = word_keys([question], index.language)
    keys, weights, doc_freq = weighed_terms(model, *text)
    names = name_terms(tags, index.language)
    stems = text.keys[text.keys >= FIRST_WORD]
    in_name, is_word = np.isin(keys, names), np.isin(keys, stems)
    is_vague = (doc_freq == 0) | (doc_freq > max(_COMMON * index.tags.questions, 30))
    most = min(_MAX_TRIED, _MAX_SCORED // (len(text.keys) + 1) + 1)
    tried = keys[is_word][np.argsort(-(weights + in_name)[is_word], kind="stable")[:most]]

    def log_odds(removals: Sequence[Keys]) -> Floats:
        """Return the tags' log odds with each set of words taken out, (removals, tags)."""
        candidates, probabilities, _ = rank(_without(text, removals), (1, CANDIDATES, _PLACES))
        is_tag = np.append(index.keys, np.uint64(0))[candidates][:, :, None] == tag_keys(tags)
        probability = (probabilities[:, :, None] * is_tag).sum(axis=1).clip(1e-6, 1 - 1e-6)
        return np.asarray(np.log(probability / (1 - probability)), np.float32)

    whole, *without_one = log_odds([tried[:0], *tried[:, None]])
    effects = (whole - np.reshape(without_one, (len(tried), len(tags)))).T
    # "I", "the" and unknown words move every probability a little. Unless they are in the tag's
    # name, they are shown only where they do the most.
    faint = np.isin(tried, keys[is_vague]) & ~(tried[:, None] == names[:, None]).any(axis=2)
    faint &= effects < effects.max(1, initial=0)[:, None] / 2
    strongest = [_strongest(tried, tag_effects) for tag_effects in effects * ~faint]
    if tags:
        # Words that each count for a tag can, all gone at once, hurt its rivals more.
        holds = log_odds(strongest).diagonal() < whole
        strongest = [
            words if held else words[:1] for words, held in zip(strongest, holds, strict=True)
        ]
    spellings = defaultdict(list)
    for word, key in dict(zip(spelt_words(question), stems.tolist(), strict=True)).items():
        spellings[key].append(word)
    return [
        Evidence([word for key in keys.tolist() for word in spellings[key]], bool(named))
        for keys, named in zip(strongest, _named(names, keys), strict=True)
    ]


@kernel
def weighed_terms(model: Box[ModelArrays], keys: Keys, bounds: Bounds) -> tuple[Keys, Floats, Ints]:
    """Return the terms of one question, their weights, and their document frequencies."""
    words = Words(keys.copy(), bounds.copy())
    buffer = query_buffer(words)
    count = _count_terms(model, words, buffer)
    return buffer.terms.keys[:count], buffer.weights[:count], buffer.doc_freq[:count]


@inline
def _count_terms(model: Box[ModelArrays], words: Words, buffer: Query) -> int:
    index = content_of(model).site
    remove_boilerplate(index, words)
    return len(make_query(index, words, 0, buffer).terms.keys)


def _without(text: Words, removals: Sequence[Keys]) -> Words:
    kept = [~np.isin(text.keys, removed) for removed in removals]
    lengths = [part.sum() for keep in kept for part in np.split(keep, text.bounds[1:2])]
    return Words(np.concatenate([text.keys[keep] for keep in kept]), bounds_of(lengths))


def _strongest(keys: Keys, effects: Floats) -> Keys:
    order = np.argsort(-effects, kind="stable")[:_MAX_SHOWN]
    least = max(_MIN_SHARE * float(effects.max(initial=0)), 0.05)
    return keys[order[effects[order] >= least]]


def _named(names: Keys, keys: Keys) -> Flags:
    present = np.isin(names, keys)
    every_word = (present | (names == 0))[:, :NAME_WORDS].all(axis=1) & present[:, 0]
    return np.asarray(every_word | present[:, JOINED_NAME])
