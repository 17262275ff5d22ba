"""Drives every kernel of the default model with odd input. Run with NUMBA_BOUNDSCHECK=1."""

import random

import numba
import numpy as np
import pytest

from support.damage import fuzz_loading
from tagloop.kernels import bounds_of
from tagloop.kernels.simd import load, total
from tagloop.methods import live_method
from tagloop.questions import Question
from tagloop.text.characters import character_kinds
from tagloop.text.keys import form_keys, spell
from tagloop.text.scan import END, PADDING, scan
from tagloop.text.terms import distinct_terms
from tagloop.text.words import Words

PIECES = [
    *'<>/="`&;#+ \n\0]([!-?abp7é배송猫タ😀\u0301',
    *["<p>", "</code>", "<a href=", "<!--", "-->", "```", "&lt;", "&amp", "](http", "c++", "𠀀"],
    *["bread ", "oven ", "knife "],
]


def odd_text(generator):
    return "".join(generator.choices(PIECES, k=generator.choice([0, 1, 2, 3, 8, 60])))


def fuzz_scanner(generator):
    for _ in range(20_000):
        texts = [
            generator.randbytes(generator.randint(0, 6)).replace(END, b"")
            if generator.random() < 0.3
            else odd_text(generator).encode()[: generator.randint(0, 90)]
            for _ in range(2 * generator.randint(0, 2))
        ]
        text = np.frombuffer(END.join([*texts, PADDING]), np.uint8)
        text_bounds = bounds_of([len(each) + len(END) for each in texts])
        with_structure = generator.random() < 0.5
        spans, bounds = scan(text, character_kinds(), with_structure)
        owners = np.repeat(np.arange(len(texts)), np.diff(bounds))
        if with_structure:  # A title without words is taken from the body.
            titles = np.repeat(np.arange(0, len(texts), 2), np.diff(bounds[::2]))
            owners[spans[:, 0] >= text_bounds[titles + 1]] |= 1
        assert (spans[:, 0] >= text_bounds[owners]).all()
        assert (spans[:, 1] < text_bounds[owners + 1]).all()
        spell(text, spans)
        distinct_terms(Words(form_keys(text, spans, bounds), bounds))


def fuzz_model(generator, size, encoder=None):
    method = live_method(encoder=encoder)
    tags = [odd_text(generator).strip() or "x" for _ in range(generator.choice([1, 3, 150]))]

    def question():
        if generator.random() < 0.03:  # more terms of equal weight than are read
            return Question("", " ".join(f"w{number}" for number in range(300)), (tags[0],))
        chosen = generator.choices(tags, k=generator.choice([1, 1, 2, 5, 40]))
        return Question(odd_text(generator), odd_text(generator), tuple(dict.fromkeys(chosen)))

    counts, history = method.load_counts(None), []
    model = method.load_model(counts.serve())
    for turn in range(6):
        added = [question() for _ in range(generator.choice([0, 1, size]) if turn else size)]
        gone = generator.choice([0, 1, len(history) // 2, len(history)])
        removed, history = history[:gone], history[gone:] + added
        model.apply(counts.serve_delta(counts.fold(removed, added)))
        if turn % 2 == 0:
            model.use_fit(method.fit(history))
            model.use_rules(tags[:1], [odd_text(generator) + "y" for _ in range(5)])
        if turn == 3:
            counts = method.load_counts({name: part.copy() for name, part in counts.dump().items()})
            model = method.load_model(counts.serve())
        batch = model.predict([question() for _ in range(40)], generator.choice([1, 5, 100]))
        assert np.isfinite(batch.probabilities).all()
        model.predict_including([question() for _ in range(5)], tags[:30])
        model.explain(question(), generator.choices(tags, k=generator.randint(0, 2)))


if __name__ == "__main__":
    with pytest.raises(IndexError):  # or nothing below could fail
        spell(np.frombuffer(b"ab", np.uint8), np.array([[0, 3]]))
    with pytest.raises(IndexError):
        numba.njit(lambda values: total(load(values, 1)))(np.zeros(16, np.float32))
    fuzz_scanner(random.Random(0))
    assert fuzz_loading(live_method(), random.Random(0), 2500) > 1000
    for seed, size in enumerate([1, 2, 5, 60, 60, 200, 1200, 1200]):
        fuzz_model(random.Random(seed), size)
    for seed, size in enumerate([1, 5, 60]):
        fuzz_model(random.Random(seed), size, "minilm")
