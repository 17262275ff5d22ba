"""A made-up history with one of everything that an audit should find."""

import random

from support.training_site import FILLER, TOPICS
from tagloop.questions import Question

MISTAGGED = ("100", "200")  # about bread, and tagged fish


def untidy_history():
    """A third of the eggs are tagged `ova`, and halfway through, `coffee` becomes `java`."""
    rng, history = random.Random(0), {}
    for number in range(400):
        tag = topic = sorted(TOPICS)[number % len(TOPICS)]
        words = [*rng.sample(TOPICS[topic].split(), 4), *rng.sample(FILLER, 2)]
        if topic == "bread":
            tag = "fish" if str(number) in MISTAGGED else "Bread"
        elif topic == "eggs" and rng.random() < 1 / 3:
            tag = "ova"
        elif topic == "coffee" and number >= 200:
            tag = "java"
        history[str(number)] = Question(" ".join(words), " ".join(words[:2]), (tag,))
    return history
