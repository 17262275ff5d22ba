"""Which words a suggestion rests on, found by scoring the question again without each."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, Keys, bounds_of
from tagloop.methods.default.names import JOINED, NAME_WORDS, name_terms, tag_keys
from tagloop.methods.default.rows import QUESTIONS
from tagloop.methods.default.served import Served
from tagloop.methods.default.vectors import vectorize
from tagloop.questions import Text
from tagloop.suggestions import Evidence
from tagloop.text.spellings import spelt_words
from tagloop.text.terms import IS_PAIR
from tagloop.text.words import Words, word_keys

Scorer = Callable[[Words], tuple[Ints, Floats]]

_MOST_TRIED = 64  # the question's heaviest words
_MOST_SCORED = 2_000_000  # words in all the trials, which bounds the cost of a huge body
_MOST_SHOWN = 5
_COMMON = 0.25  # of the questions
_LEAST_SHARE = 0.1  # of the strongest word's effect


def explain(question: Text, tags: Sequence[str], served: Served, score: Scorer) -> list[Evidence]:
    text = word_keys([question], served.language)
    vectors = vectorize(served, text)
    names = name_terms(tags, served.language)
    in_name = np.isin(vectors.keys, names)
    heaviness = vectors.weights + in_name
    is_word = vectors.facts[:, IS_PAIR] == 0
    is_filler = ~in_name & (vectors.heads[:, QUESTIONS] > max(_COMMON * served.tags.questions, 30))
    most = min(_MOST_TRIED, _MOST_SCORED // (len(text.keys) + 1) + 1)
    tried = vectors.keys[is_word][np.argsort(-heaviness[is_word], kind="stable")[:most]]

    def log_odds(removals: Sequence[Keys]) -> Floats:
        """Of each tag (columns), with each set of words taken out (rows)."""
        candidates, chances = score(_without(text, removals))
        is_tag = np.append(served.keys, np.uint64(0))[candidates][:, :, None] == tag_keys(tags)
        chance = (chances[:, :, None] * is_tag).sum(axis=1).clip(1e-6, 1 - 1e-6)
        return np.asarray(np.log(chance / (1 - chance)), np.float32)

    whole, *without_one = log_odds([tried[:0], *tried[:, None]])
    effects = (whole - np.reshape(without_one, (len(tried), len(tags)))).T
    # "I" and "the" move every probability a little. They are shown only where they do the most.
    faint = np.isin(tried, vectors.keys[is_filler]) & (
        effects < effects.max(1, initial=0)[:, None] / 2
    )
    strongest = [_strongest(tried, tag_effects) for tag_effects in effects * ~faint]
    if tags:
        # Words that each count for a tag can, all gone at once, hurt its rivals more.
        holds = log_odds(strongest).diagonal() < whole
        strongest = [
            keys if held else keys[:1] for keys, held in zip(strongest, holds, strict=True)
        ]
    spellings = defaultdict(list)
    for word, key in dict(zip(spelt_words(question), text.keys.tolist(), strict=True)).items():
        spellings[key].append(word)
    return [
        Evidence([word for key in keys.tolist() for word in spellings[key]], bool(named))
        for keys, named in zip(strongest, _named(names, text.keys), strict=True)
    ]


def _without(text: Words, removals: Sequence[Keys]) -> Words:
    kept = [~np.isin(text.keys, removed) for removed in removals]
    lengths = [part.sum() for keep in kept for part in np.split(keep, text.bounds[1:2])]
    return Words(np.concatenate([text.keys[keep] for keep in kept]), bounds_of(lengths))


def _strongest(keys: Keys, effects: Floats) -> Keys:
    order = np.argsort(-effects, kind="stable")[:_MOST_SHOWN]
    least = max(_LEAST_SHARE * effects.max(initial=0), 0.05)
    return keys[order[effects[order] >= least]]


def _named(names: Keys, keys: Keys) -> Flags:
    present = np.isin(names, keys)
    every_word = (present | (names == 0))[:, :NAME_WORDS].all(axis=1) & present[:, 0]
    return np.asarray(every_word | present[:, JOINED])
