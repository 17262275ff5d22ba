import random

import pytest

from support.made_up import made_up_questions
from tagloop.methods.screening import screen
from tagloop.questions import Question

HISTORY = made_up_questions(600)


def retagged(questions, tags):
    return [Question(each.title, each.body, tags(each)) for each in questions]


@pytest.mark.parametrize("seed", range(5))
def test_an_ordinary_history_keeps_its_order(seed):
    history = made_up_questions(random.Random(seed).randrange(2000), seed)
    assert screen(history, "english") == (list(range(len(history))), [q.tags for q in history], {})


def test_a_burst_of_a_real_tag_is_scattered_among_the_rest():
    bots = [Question(f"Bump version to {number}", "", ("bot",)) for number in range(600)]
    order, _, floods = screen(HISTORY + bots, "english")
    assert (sorted(order), floods) == (list(range(1200)), {})
    assert [at for at in order if at < 600] == list(range(600))
    assert 30 < sum(at >= 600 for at in order[-100:]) < 70


def test_a_flood_is_left_out_and_its_questions_keep_their_other_tags():
    later = made_up_questions(300, seed=1)
    order, _, floods = screen(HISTORY + retagged(later, lambda _: ("spam",)), "english")
    assert (order, floods) == (list(range(600)), {"spam": 300})
    order, tags, floods = screen(HISTORY + retagged(later, lambda q: (*q.tags, "spam")), "english")
    assert (order, floods) == (list(range(900)), {"spam": 300})
    assert tags[600:] == [question.tags for question in later]


def test_a_flood_amid_other_traffic_is_found():
    later = made_up_questions(600, seed=1)
    later[::2] = retagged(later[::2], lambda _: ("spam",))
    assert screen(HISTORY + later, "english").floods == {"spam": 300}
