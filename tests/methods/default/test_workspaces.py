"""Buffers that a thread keeps must leave no trace of one call in the next."""

import random
from concurrent.futures import ThreadPoolExecutor

from support.golden import varied_questions
from tagloop.methods import live_method
from tagloop.methods.default.ranking.workspaces import KEPT_WORDS
from tagloop.questions import Question


def test_an_answer_is_the_same_after_any_other_call_of_any_site_in_any_thread():
    history = varied_questions(300, 0)
    many_tags = [Question(each.title, each.body, (f"t{at}",)) for at, each in enumerate(history)]
    models = [live_method().train(each) for each in (history[:3], history, many_tags)]
    # The first has the most terms that kept buffers must hold, and the second outgrows them.
    words = [f"w{number}" for number in range(KEPT_WORDS)]
    asked = [Question(" ".join(words)), Question(" ".join([*words, "more"]))]
    asked += [Question(""), *varied_questions(80, 1)]
    expected = [model.predict(asked, 5).predictions() for model in models]

    def ask(seed):
        generator = random.Random(seed)
        for _ in range(300):
            site, at = generator.randrange(len(models)), generator.randrange(len(asked))
            rows = slice(at, at + generator.choice([1, 1, 3]))
            assert models[site].predict(asked[rows], 5).predictions() == expected[site][rows]

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(ask, range(3)))
