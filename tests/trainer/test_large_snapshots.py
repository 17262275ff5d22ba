"""A large site's snapshot is written beside its folds. Here every snapshot counts as large."""

import random
import threading
from contextlib import contextmanager

import pytest

from support.training_site import TOPICS, Faulty, copy_of, made_up, restore, suggested
from tagloop.questions import Question
from tagloop.registry.blobs import blobs_table
from tagloop.registry.cache import ModelCache
from tagloop.registry.keys import WANT_REFIT, WANT_SNAPSHOT, ask, model_table
from tagloop.registry.stored_rules import change_rules
from tagloop.rules import Rules
from tagloop_trainer.folding import plan, updater
from tagloop_trainer.trainer import Trainer
from testbed.waiting import wait_for

SECRET = Question("My secret recipe", "", ("zanzibarite",))


class Gate:
    """Can hold up a snapshot that is written in the background, after its served side."""

    def __init__(self, site):
        self._parts = blobs_table(site.name)
        self._open, self._reached = threading.Event(), threading.Event()
        self._open.set()

    def __call__(self, transaction):
        is_counts = any("/counts/" in key for key in transaction.written.get(self._parts, ()))
        if is_counts and not threading.current_thread().name.startswith("trainer of"):
            self._reached.set()
            assert self._open.wait(60)

    @contextmanager
    def halfway(self, trainer):
        """Within the block, the snapshot that is due has begun and does not finish."""
        self._open.clear()
        self._reached.clear()
        try:
            wait_for(lambda: (trainer.step(), self._reached.is_set())[1], "a snapshot to begin")
            yield
        finally:
            self._open.set()


@pytest.fixture
def gate(site):
    return Gate(site)


@pytest.fixture
def trainer(site, gate, monkeypatch):
    monkeypatch.setattr(plan, "MAX_FOREGROUND_BYTES", 0)
    with Trainer(Faulty(site.store, gate), site.settings) as trainer:
        yield trainer


def until_new_snapshot(site, trainer):
    old = site.manifest.chain.snapshot
    wait_for(lambda: (trainer.step(), site.manifest.chain.snapshot != old)[1], "the new snapshot")


def assert_whole(site):
    manifest = site.manifest
    assert site.problems() == []
    assert ModelCache(site.store).get(site.name).model.tag_counts() == site.tag_counts()
    named = {chain.snapshot for chain in (manifest.chain, manifest.fallback) if chain}
    assert site.owners() == named | {fit.id for fit in manifest.fit_history.fits}


def test_a_snapshot_waits_for_a_backlog_and_then_covers_it(trained, trainer, monkeypatch):
    monkeypatch.setattr(updater, "FOLD_BATCH", 3)
    backlog, fold = [made_up(3, seed=2)], updater.CountUpdater._fold

    def fold_while_more_come(self):
        folded = fold(self)
        if backlog:
            trained.confirm(backlog.pop())
        return folded

    monkeypatch.setattr(updater.CountUpdater, "_fold", fold_while_more_come)
    before = trained.manifest.questions
    trained.confirm(made_up(1, seed=1))
    ask(trained.store, trained.name, [WANT_SNAPSHOT])
    until_new_snapshot(trained, trainer)
    assert trained.manifest.chain.snapshot_questions == before + 4


def test_confirmations_show_while_a_snapshot_is_written_and_stay_after_it(
    trained, trainer, gate, models
):
    old = trained.manifest.chain.snapshot
    ask(trained.store, trained.name, [WANT_SNAPSHOT])
    with gate.halfway(trainer):
        for question in (SECRET, *made_up(2, seed=1)):
            trained.confirm([question])
            assert trainer.step()
        assert trained.manifest.chain.snapshot == old
        assert suggested(models.get(trained.name), "secret recipe")[0] == "zanzibarite"
        assert trained.store.get(model_table(trained.name), [WANT_SNAPSHOT]) != [None]
    until_new_snapshot(trained, trainer)
    assert (trained.manifest.chain.snapshot_questions, trained.manifest.chain.length) == (80, 3)
    assert trained.store.get(model_table(trained.name), [WANT_SNAPSHOT]) == [None]
    models.refresh(wait=True)
    assert models.get(trained.name).version == trained.manifest.id
    assert suggested(models.get(trained.name), "secret recipe")[0] == "zanzibarite"
    assert_whole(trained)


def test_a_question_deleted_while_a_snapshot_is_written_leaves_with_the_next(
    trained, trainer, gate
):
    (id,) = trained.confirm([SECRET])
    ask(trained.store, trained.name, [WANT_SNAPSHOT])
    with gate.halfway(trainer):
        trained.change(id, deleted=True)
        trainer.step()
    until_new_snapshot(trained, trainer)
    assert any(b"zanzibarite" in value for value in trained.parts().values())
    until_new_snapshot(trained, trainer)
    assert not any(b"zanzibarite" in value for value in trained.parts().values())
    assert_whole(trained)


def test_publishing_a_fit_spares_a_snapshot_that_is_half_written(trained, trainer, gate):
    ask(trained.store, trained.name, [WANT_SNAPSHOT])
    with gate.halfway(trainer):
        ask(trained.store, trained.name, [WANT_REFIT])
        trainer.step(wait_for_refits=True)
        assert trained.manifest.fit_history.fits
    until_new_snapshot(trained, trainer)
    assert_whole(trained)


@pytest.mark.parametrize("folds_lost", [0, 1])
def test_a_snapshot_that_the_store_lost_part_of_is_begun_again(trained, trainer, gate, folds_lost):
    ask(trained.store, trained.name, [WANT_SNAPSHOT])
    older = copy_of(trained)
    with gate.halfway(trainer):
        if folds_lost:
            trained.confirm([SECRET])
            trainer.step()
        restore(trained, older)
    until_new_snapshot(trained, trainer)
    assert_whole(trained)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_any_traffic_leaves_the_counts_equal_to_the_ledger(site, trainer, monkeypatch, seed):
    monkeypatch.setattr(plan, "MAX_DELTAS", 2)
    rng, questions = random.Random(seed), made_up(60, seed + 10)
    ids = site.confirm(made_up(70, seed))
    for _ in range(60):
        match rng.randrange(12):
            case 0:
                site.change(rng.choice(ids), deleted=True)
            case 1 | 2 | 3:
                site.change(rng.choice(ids), tags=tuple(rng.sample(sorted(TOPICS), 2)))
            case 4:
                pairs = dict([sorted(rng.sample(sorted(TOPICS), 2))])
                change_rules(site.store, site.name, lambda _, p=pairs: Rules(synonyms=p))
            case _:
                ids += site.confirm([questions.pop()])
        trainer.step()
        assert site.problems() == []
