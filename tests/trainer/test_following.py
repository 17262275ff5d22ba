"""The live loop on a made-up site whose tagging changes."""

import random

import pytest

from support.made_up import made_up_questions
from tagloop.questions import Question
from tagloop.registry.keys import WANT_REBUILD, WANT_REFIT, ask
from tagloop_trainer.refit.tag_use import TagUse
from tagloop_trainer.trainer import Trainer

BREAD = Question("Dough and yeast for a loaf")


def retagged(count, seed, change):
    return [Question(q.title, q.body, change(q.tags)) for q in made_up_questions(count, seed)]


def renamed(tags):
    return tuple("zq7" if tag == "bread" else tag for tag in tags)


@pytest.fixture
def confirm(site):
    def confirm(questions):
        """Each turn has a trainer of its own, so nothing rests on what one keeps in memory."""
        ids = site.confirm(questions)
        settle()
        return ids

    def settle():
        with Trainer(site.store, site.settings) as trainer:
            trainer.step(wait_for_refits=True)

    confirm(made_up_questions(2000))
    return confirm


@pytest.fixture
def answer(site, models):
    def answer():
        models.refresh(wait=True)
        return models.get(site.name).model.predict([BREAD], 5).predictions()[0]

    return answer


def test_a_replaced_tag_is_followed_and_forgotten_with_its_questions(site, confirm, answer):
    confirm(made_up_questions(120, seed=1))
    assert len(site.manifest.fit_history.fits) == 1
    ids = confirm(retagged(120, 2, renamed))
    assert answer().tags == ["zq7"]
    ask(site.store, site.name, [WANT_REBUILD, WANT_REFIT])
    confirm([])
    assert answer().tags == ["zq7"]
    for id in ids:
        site.change(id, deleted=True)
    ask(site.store, site.name, [WANT_REBUILD, WANT_REFIT])
    confirm([])
    assert answer().tags == ["bread"]


def test_a_flood_is_reported_and_its_tag_is_not_chosen(site, confirm, answer):
    confirm(retagged(1500, 1, lambda _: ("spam",)))
    assert [(flood.tag, flood.questions) for flood in site.manifest.fit_history.floods] == [
        ("spam", 1500)
    ]
    assert answer().tags == ["bread"]


def test_a_fit_that_has_learned_wrong_tags_fails_on_older_questions(site, confirm):
    before = site.manifest.fit_history.live
    names = sorted({tag for question in made_up_questions(100) for tag in question.tags})
    shifted = dict(zip(names, names[1:] + names[:1], strict=True))
    confirm(retagged(1200, 1, lambda tags: tuple(map(shifted.get, tags))))
    history = site.manifest.fit_history
    assert (history.live, history.fits[-1].state) == (before, "rejected")
    assert history.fits[-1].older_f1 < history.fits[-1].older_baseline


def test_many_small_shifts_are_a_drift():
    even = TagUse(500, {f"tag{number}": 20 for number in range(40)})
    tilted = TagUse(500, {f"tag{number}": 10 + 20 * (number % 2) for number in range(40)})
    assert (tilted.shifted_tags(even), tilted.has_drifted(even)) == (set(), True)
    assert not even.has_drifted(even)


def test_chance_alone_seldom_looks_like_a_change():
    generator = random.Random(0)
    shares = {f"tag{rank}": 0.3 / rank for rank in range(1, 30)}

    def drawn(count):
        uses = {t: sum(generator.random() < p for _ in range(count)) for t, p in shares.items()}
        return TagUse(count, uses)

    assert sum(bool(drawn(200).shifted_tags(drawn(500))) for _ in range(100)) <= 2
    assert sum(drawn(200).has_drifted(drawn(500)) for _ in range(100)) <= 3
    assert TagUse(100, {"new": 15}).shifted_tags(TagUse(500, {"old": 75})) == {"old", "new"}
