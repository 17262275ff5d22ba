"""A fixed site on which every signal is at work, and the record of what the model makes of it.

`python -m support.golden`, run in `tests/`, writes the record and the docs' table of signals anew.
"""

import hashlib
import json
import random
from itertools import product

import numpy as np

from support.paths import ROOT
from tagloop.methods import live_method
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.methods.default.ranking.ranker import Ranker, shipped_ranker
from tagloop.methods.default.retrieval.boilerplate import without_boilerplate
from tagloop.methods.default.schema import CANDIDATES, RANKER, SVMS, Meaning, Signal
from tagloop.methods.default.signals.svm import SvmWeights
from tagloop.methods.default.training.examples import add_second_stage, ranker_examples
from tagloop.questions import Question
from tagloop.text.terms import distinct_terms
from tagloop.text.words import word_keys

RECORD = ROOT / "tests" / "methods" / "default" / "golden.json"
SIGNALS_PAGE = ROOT / "docs" / "signals.md"
TABLE_HEADER = "| signal | meaning |\n|---|---|\n"
ENCODER_HEADING = "\n## With an [encoder](encoder.md)\n\n"
TEXTS = [
    Question(
        "Sorting a vector<int> in C++17 or c#?", "<p>See <a href='x'>this</a> &amp; `<b>`!</p>"
    ),
    Question("Crème brûlée, İzin, Straße, ёж, Ελλάδα", "猫がいる ภาษาไทย 배송은 언제 हिन्दी ❤️"),
    Question("", "Only a body.\n- [ ] On two lines, with [a link](https://example.org/a)"),
]
_WORDS = ["".join(letters) for letters in product("bdkmpt", "aiou", "lnrv", ("om", "uk", "ukat"))]
_ENDINGS = [
    "",
    "?",
    "\nThanks",
    f"<ul><li>{_WORDS[0]}</li><li>{_WORDS[3]}</li><li>or else?</li></ul>",
]
_NAMES = [*_WORDS[:36:3], *map("-".join, product(_WORDS[:12:3], _WORDS[40:55:3])), "++"]


def varied_questions(count, seed, names=_NAMES):
    """Made-up questions whose tags share words, go together, and are sometimes named."""
    generator = random.Random(seed)

    def text(tags, length):
        words = []
        for tag in generator.choices(tags, k=length):
            own = _WORDS[int(generator.paretovariate(0.7) + 7 * names.index(tag)) % len(_WORDS)]
            common = _WORDS[-int(generator.paretovariate(0.5)) % len(_WORDS)]
            choices = [own, common, tag, tag.replace("-", ""), f"rare{generator.randrange(900)}"]
            words += generator.choices(choices, [8, 10, 1, 0.3, 1])
        return " ".join(words)

    def question():
        first = int(generator.triangular(0, len(names), 0))
        tags = sorted({names[first], names[(first + generator.choice([0, 1, 1, 5])) % len(names)]})
        lengths = generator.choice([0, 3, 6, 9]), generator.choice([2, 12, 70])
        ending = generator.choice(_ENDINGS)
        return Question(text(tags, lengths[0]), text(tags, lengths[1]) + ending, tuple(tags))

    return [question() for _ in range(count)]


def served_and_fit(phrasing=0):
    """The fit has not seen some of the tags. Its ranker is the shipped one."""
    method = live_method()
    history = varied_questions(600, 0, _NAMES[:-6]) + varied_questions(200, 1)
    counts = method.load_counts(None)
    counts.fold((), history)
    return counts.serve(), method.fit(history[:600]) | shipped_ranker().arrays() | {
        "phrasing": np.float32([phrasing])
    }


def kernel_signals(served, fit, questions):
    """Return the candidates, (questions, CANDIDATES), and their signals."""
    index = ServingIndex("english", served)
    svms = SvmWeights.of({name: fit[name] for name in SVMS}).beside(index)
    words, shown = word_keys(questions, "english"), np.full((len(questions), CANDIDATES), -1)
    words = without_boilerplate(index.arrays, words)
    proposed = np.empty((len(questions), 0), np.int32)
    candidates, signals = ranker_examples(
        index.arrays, svms, words, shown.astype(np.int32), proposed
    )
    first = Ranker.of({name: fit[name] for name in RANKER}).first
    add_second_stage(index.arrays, first.layers(), candidates, signals)
    return candidates, signals


def record():
    """The signals that rest on the shipped weights are left out, since no fit holds those."""
    candidates, signals = kernel_signals(*served_and_fit(), varied_questions(100, 2))
    means = abs(signals).transpose(0, 2, 1)[candidates >= 0].mean(axis=0)
    terms = distinct_terms(word_keys(TEXTS, "english"))[0]
    return {
        # The stemmer's version is part of the signature, and so is not ours to record.
        "signature": live_method().signature.partition("+stemmer")[0],
        "terms": hashlib.sha256(terms.astype("<u8").tobytes()).hexdigest(),
        "signals": {
            signal.name: round(float(means[signal]), 5)
            for signal in Signal
            if signal < Signal.FIRST_LOGIT
        },
    }


def signals_table():
    rows = [
        "".join(f"| `{row.name}` | {row.meaning} |\n" for row in kind) for kind in (Signal, Meaning)
    ]
    return TABLE_HEADER + (ENCODER_HEADING + TABLE_HEADER).join(rows)


if __name__ == "__main__":
    RECORD.write_text(json.dumps(record(), indent=1) + "\n")
    SIGNALS_PAGE.write_text(SIGNALS_PAGE.read_text().partition(TABLE_HEADER)[0] + signals_table())
