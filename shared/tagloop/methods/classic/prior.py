"""`prior`: tags drawn at random in proportion to their frequency. The floor."""

from collections.abc import Sequence

import numpy as np

from tagloop.methods.classic.bags import labels_of, term_key
from tagloop.methods.classic.calibration import Reals
from tagloop.methods.classic.scored import ClassicMethod
from tagloop.questions import Tagged, Text
from tagloop.text.words import words


class Prior(ClassicMethod):
    def learn(self, history: Sequence[Tagged]) -> Lottery:
        return Lottery(history)


class Lottery:
    """Sorting by log frequency plus Gumbel noise is drawing without replacement."""

    def __init__(self, history: Sequence[Tagged]) -> None:
        self.names, carried = labels_of(history)
        self._log_frequency: Reals = np.log(carried.sum(axis=0) / len(history))

    def scores(self, questions: Sequence[Text]) -> Reals:
        # Seeded by its words, a question draws the same tags in any batch.
        seeds = [term_key(" ".join(title + body)) for title, body in words(questions, None)]
        noise = [np.random.default_rng(seed).gumbel(size=len(self.names)) for seed in seeds]
        return self._log_frequency + np.array(noise)
