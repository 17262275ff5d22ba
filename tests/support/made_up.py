"""A made-up site in which each tag has words of its own, so that any method can learn it."""

import random

from tagloop.questions import Question

TOPICS = {
    "bread": ["dough", "yeast", "crust", "loaf"],
    "coffee": ["espresso", "grinder", "crema", "roast"],
    "fish": ["salmon", "fillet", "trout", "scales"],
    "knives": ["blade", "whetstone", "steel", "edge"],
    "rice": ["basmati", "grain", "risotto", "steamer"],
    "slow cooker": ["crockpot", "braise", "overnight", "stew"],
    "tea": ["oolong", "kettle", "steep", "leaves"],
}
FILLER = ["how", "best", "kitchen", "why", "good", "make", "home", "quick", "way", "need"]


def made_up_questions(count, seed=0, most_tags=2):
    generator = random.Random(seed)

    def question():
        tags = generator.sample(sorted(TOPICS), generator.randint(1, most_tags))
        title = [generator.choice(TOPICS[tag]) for tag in tags] + generator.sample(FILLER, 2)
        body = [word for tag in tags for word in generator.choices(TOPICS[tag], k=3)]
        body += generator.sample(FILLER, 3)
        return Question(" ".join(title).capitalize(), f"<p>{' '.join(body)}</p>", tuple(tags))

    return [question() for _ in range(count)]
