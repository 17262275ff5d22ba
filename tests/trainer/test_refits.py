import threading

import numpy as np
import pytest
from msgspec.structs import replace

from support.training_site import made_up
from tagloop.errors import InputError
from tagloop.methods import live_method
from tagloop.questions import Question
from tagloop.registry import promotion
from tagloop.registry.keys import WANT_REBUILD, WANT_REFIT, WANT_SNAPSHOT, ask
from tagloop.registry.manifest import DEFAULT_FIT, FitHistory, FitRecord
from tagloop.registry.stored_rules import change_rules
from tagloop_trainer.admin.sync import sync
from tagloop_trainer.folding import updater
from tagloop_trainer.refit.history import is_due, with_fit
from tagloop_trainer.refit.job import ONE_AT_A_TIME
from testbed.waiting import wait_for


class Scripted:
    """The real method, but a fit is a flag, and a poor one makes the model choose no tag."""

    def __init__(self):
        self.real = live_method()
        self.is_good = True
        self.fitted_on, self.scored_on, self.scored_counts = [], [], []
        self.may_fit = threading.Event()
        self.may_fit.set()

    def __getattr__(self, name):
        return getattr(self.real, name)

    def fit(self, history):
        assert self.may_fit.wait(60)
        self.fitted_on.append([Question(q.title, q.body, q.tags) for q in history])
        return {"is_good": np.array([self.is_good])}

    def train_parts(self, history):
        counts, served, _ = self.real.train_parts(history)
        self.tried_on, self.scored_on = list(history), []
        return counts, served, {"is_good": np.array([self.is_good])}

    def load_model(self, served):
        return ScriptedModel(self, self.real.load_model(served))


class ScriptedModel:
    def __init__(self, method, real):
        self.method, self.real, self.fit = method, real, None

    def __getattr__(self, name):
        return getattr(self.real, name)

    def use_fit(self, fit):
        self.fit = fit

    def predict(self, questions, max_tags):
        self.method.scored_on.append([question.title for question in questions])
        self.method.scored_counts = self.real.tag_counts()
        batch = self.real.predict(questions, max_tags)
        batch.chosen[:] *= self.fit is None or self.fit["is_good"][0]
        return batch


@pytest.fixture
def method(monkeypatch):
    scripted = Scripted()
    monkeypatch.setattr(updater, "live_method", lambda *_: scripted)
    monkeypatch.setattr("tagloop.registry.live_model.live_method", lambda *_: scripted)
    monkeypatch.setattr("tagloop_trainer.admin.verify.live_method", lambda *_: scripted)
    return scripted


def titles(questions):
    return [question.title for question in questions]


def grow(site, trainer, seed):
    questions = made_up(100, seed)
    site.confirm(questions)
    trainer.step(wait_for_refits=True)
    return questions, site.manifest.fit_history.fits[-1]


def test_a_first_fit_sees_all_and_a_refit_is_judged_on_what_neither_has_seen(method, site, trainer):
    first_questions, first = grow(site, trainer, 1)
    assert method.fitted_on == [first_questions]
    assert (first.state, first.held_out) == ("accepted", 0)

    later, second = grow(site, trainer, 2)
    newest, _, older, _ = method.scored_on
    assert newest == titles(later[-39::2])
    assert len(older) == 20 and {*older} <= {*titles(first_questions)}
    assert {*titles(method.tried_on)} == {*titles(first_questions + later)} - {*newest, *older}
    assert sum(method.scored_counts.values()) == sum(len(q.tags) for q in method.tried_on)
    assert method.fitted_on[-1] == first_questions + later
    assert (second.state, second.held_out) == ("accepted", 20)
    assert second.f1 == second.rival_f1 > 0.5
    assert site.manifest.fit_history.live == second.id


def test_a_worse_refit_does_not_go_live(method, site, trainer, models):
    _, good = grow(site, trainer, 1)
    method.is_good = False
    _, poor = grow(site, trainer, 2)
    assert (poor.state, poor.f1) == ("rejected", 0)
    assert site.manifest.fit_history.live == good.id
    assert models.get(site.name).model.fit["is_good"]


def test_an_edited_question_is_not_taken_for_unseen(method, site, trainer):
    grow(site, trainer, 1)
    later = made_up(100, 2)
    site.confirm(later)
    site.change("5", title="Reworded", tags=("new",))
    trainer.step(wait_for_refits=True)
    assert method.scored_on[0] == titles(later[-39::2])


def refit_now(site, trainer):
    ask(site.store, site.name, [WANT_REBUILD, WANT_REFIT])
    trainer.step(wait_for_refits=True)


@pytest.mark.parametrize("mended", [{"tags": ("mended",)}, {"title": "Mended"}, {"body": "Mended"}])
def test_corrections_alone_bring_a_new_fit(method, site, trainer, mended):
    questions, before = grow(site, trainer, 1)
    for number in range(100):
        site.change(str(number), **mended)
    trainer.step(wait_for_refits=True)
    assert method.fitted_on == [questions, [replace(each, **mended) for each in questions]]
    assert site.manifest.fit_history.live != before.id


def tags_fitted_on(method):
    return {tag for question in method.fitted_on[-1] for tag in question.tags}


def test_a_merge_brings_a_new_fit_also_when_it_comes_during_a_refit(method, site, trainer):
    grow(site, trainer, 1)
    first, second, *others = sorted(tags_fitted_on(method))
    method.may_fit.clear()
    for tag in (first, second):
        change_rules(site.store, site.name, lambda rules, tag=tag: rules.add_synonym(tag, "merged"))
        trainer.step()
    method.may_fit.set()
    for _ in range(3):
        trainer.step(wait_for_refits=True)
    assert tags_fitted_on(method) == {"merged", *others}
    assert len(method.fitted_on) == len(site.manifest.fit_history.fits) == 3


def test_a_command_without_a_trainer_refits_after_a_change_of_rules(method, site):
    site.confirm(made_up(100))
    ask(site.store, site.name, [WANT_REFIT])
    sync(site.store, site.settings, site.name)
    ignored, *others = sorted(tags_fitted_on(method))
    change_rules(site.store, site.name, lambda rules: rules.ignore(ignored))
    sync(site.store, site.settings, site.name)
    assert tags_fitted_on(method) == {*others}


def test_changes_that_are_taken_back_bring_no_new_fit(method, site, trainer):
    questions, before = grow(site, trainer, 1)
    for number, question in enumerate(questions):
        site.change(str(number), tags=("wrong",))
        site.change(str(number), tags=question.tags)
    trainer.step(wait_for_refits=True)
    assert site.manifest.fit_history.tried_updates == 300
    assert site.manifest.fit_history.fits == (before,)


@pytest.mark.parametrize("removal", [{"deleted": True}, {"tags": ()}])
def test_a_removed_question_leaves_the_fit_when_none_is_left_to_hold_out(
    method, site, trainer, models, removal
):
    questions, before = grow(site, trainer, 1)
    site.change("0", **removal)
    refit_now(site, trainer)
    assert method.fitted_on == [questions, questions[1:]]
    (after,) = site.manifest.fit_history.fits
    assert (after.id[:2], after.questions, after.state) == ("1-", 99, "accepted")
    assert before.id not in site.owners()
    assert models.get(site.name).version.endswith(after.id)

    refit_now(site, trainer)
    assert site.manifest.fit_history.fits == (after,)


def test_a_deleted_question_leaves_older_pinned_and_rejected_fits(method, site, trainer):
    first, _ = grow(site, trainer, 1)
    second, _ = grow(site, trainer, 2)
    method.is_good = False
    grow(site, trainer, 3)
    method.is_good = True
    promotion.pin(site.store, site.name, "1")
    before = {fit.id for fit in site.manifest.fit_history.fits}
    method.fitted_on.clear()
    site.change("0", deleted=True)
    last, _ = grow(site, trainer, 4)

    assert method.fitted_on[:2] == [first[1:], first[1:] + second]
    assert method.scored_on[0] == titles(last[-39::2])
    fitting = site.manifest.fit_history
    assert [fit.id[:2] for fit in fitting.fits] == ["1-", "2-", "4-"]
    assert fitting.pinned == fitting.fits[0].id
    assert before.isdisjoint(site.owners())


def test_only_the_fits_that_saw_a_deleted_question_are_made_again(method, site, trainer):
    _, first = grow(site, trainer, 1)
    _, second = grow(site, trainer, 2)
    site.change("100", deleted=True)
    refit_now(site, trainer)
    assert site.manifest.fit_history.fits[0] == first
    assert second.id not in site.owners()


def test_a_pinned_fit_that_loses_all_its_questions_gives_way_to_the_default(method, site, trainer):
    grow(site, trainer, 1)
    promotion.pin(site.store, site.name)
    for number in range(100):
        site.change(str(number), deleted=True)
    trainer.step(wait_for_refits=True)
    assert (site.manifest.fit_history.fits, site.manifest.fit_history.pinned) == ((), DEFAULT_FIT)


def test_folds_go_on_during_a_refit(method, site, trainer):
    method.may_fit.clear()
    site.confirm(made_up(100))
    trainer.step()
    site.confirm(made_up(1, seed=1))
    assert trainer.step()
    assert (site.manifest.questions, site.manifest.fit_history.fits) == (101, ())
    method.may_fit.set()
    wait_for(trainer.step, "the refit")
    assert len(site.manifest.fit_history.fits) == 1


def test_a_refit_that_fails_leaves_the_folds_alone(method, site, trainer, caplog):
    method.fit = lambda _: 1 / 0
    site.confirm(made_up(100))
    assert trainer.step(wait_for_refits=True)
    assert "the refit failed" in caplog.text
    assert not is_due(site.manifest)


def test_a_refit_whose_fits_a_restore_discards_is_begun_again(method, site, trainer, caplog):
    _, old = grow(site, trainer, 1)
    with ONE_AT_A_TIME:  # as while another site has its refit
        site.confirm(made_up(200, 2))
        trainer.step()
        promotion.discard_fits(site.store, site.name, since=0)
        ask(site.store, site.name, [WANT_SNAPSHOT])
        site.change("late", title="dough", tags=("bread",))
        trainer.step()
    ask(site.store, site.name, [WANT_REFIT])
    wait_for(lambda: (trainer.step(), site.manifest.fit_history.fits)[1], "a new fit")
    assert old.id not in site.manifest.fit_history.ids
    assert "the refit failed" not in caplog.text


def test_a_removal_brings_the_next_refit_forward(method, site, trainer):
    grow(site, trainer, 1)
    site.change("0", tags=("other",))
    trainer.step()

    def is_due_two_hours_on():
        manifest = site.manifest
        return is_due(
            replace(
                manifest,
                removed_at=manifest.removed_at - 7200,
                fit_history=replace(
                    manifest.fit_history, tried_at=manifest.fit_history.tried_at - 7200
                ),
            )
        )

    assert not is_due_two_hours_on()
    site.change("1", deleted=True)
    trainer.step()
    assert is_due_two_hours_on()


def test_pin_unpin_and_rollback_choose_the_fit_while_counts_move_on(method, site, trainer, models):
    def live():
        models.refresh(wait=True)
        live = models.get(site.name)
        assert live.version == site.manifest.id
        assert live.model.tag_counts() == site.tag_counts()
        return live.version.partition(".")[2] or DEFAULT_FIT

    first, second = (grow(site, trainer, seed)[1].id for seed in (1, 2))
    promotion.pin(site.store, site.name, "1")
    assert live() == first
    third = grow(site, trainer, 3)[1].id
    assert live() == first
    promotion.unpin(site.store, site.name)
    assert live() == third
    for expected in (second, first, DEFAULT_FIT):
        promotion.rollback(site.store, site.name)
        assert live() == expected
    with pytest.raises(InputError, match="none to roll back to"):
        promotion.rollback(site.store, site.name)
    with pytest.raises(InputError, match="unknown fit '9'"):
        promotion.pin(site.store, site.name, "9")
    promotion.pin(site.store, site.name, third)
    listed = promotion.describe(site.store, site.name)
    assert [fit["id"] for fit in listed["fits"] if fit["live"]] == [listed["pinned"]] == [third]


def test_old_fits_go_but_never_the_pinned_one():
    fitting = FitHistory(pinned="0")
    for number in range(20):
        state = "accepted" if number < 10 else "rejected"
        fitting = with_fit(fitting, FitRecord(str(number), state, 0.0, 0))
    assert [int(fit.id) for fit in fitting.fits] == [0, 5, 6, 7, 8, 9, 17, 18, 19]


def test_a_damaged_fit_gives_way_to_the_one_before(method, site, trainer, models):
    first, second = (grow(site, trainer, seed)[1].id for seed in (1, 2))
    site.damage(f"{second}/fit/0")
    assert models.get(site.name).version.endswith(first)
    trainer.step(wait_for_refits=True)
    assert second not in site.owners()
    assert site.manifest.fit_history.live not in (first, second)
    assert site.problems() == []
