import itertools
import threading

import pytest
from msgspec.structs import replace

from support.training_site import Faulty, copy_of, made_up, restore, suggested
from tagloop.errors import InputError, UnavailableError
from tagloop.ledger import Ledger
from tagloop.registry.blobs import blobs_table
from tagloop.registry.cache import ModelCache
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.manifest import FORMAT, encode_manifest
from tagloop.store import Transaction
from tagloop_trainer.lease import HEARTBEATS, has_trainer
from tagloop_trainer.trainer import Trainer
from testbed.waiting import wait_for


class Killed(BaseException):
    pass


def lapse_leases(store):
    transaction = Transaction()
    transaction.remove(HEARTBEATS, store.keys(HEARTBEATS))
    store.commit(transaction)


def patient(settings):
    """Settings under which no heartbeat comes during a test."""
    return settings.model_copy(update={"lease": 3600})


@pytest.mark.parametrize("confirmations", [1, 10], ids=["delta", "snapshot"])
def test_a_kill_at_any_write_leaves_a_whole_version_and_no_orphan(site, confirmations):
    site.confirm(made_up(60))
    with Trainer(site.store, site.settings) as first:
        first.step()
    site.confirm(made_up(confirmations, seed=1))
    start = copy_of(site)
    for fatal in itertools.count():
        writes = itertools.count()

        def kill(_, writes=writes, fatal=fatal):
            if next(writes) >= fatal:
                raise Killed

        restore(site, start)
        try:
            Trainer(Faulty(site.store, kill), patient(site.settings)).step()
            break
        except Killed:
            pass
        assert site.manifest.questions in (60, 60 + confirmations)
        assert ModelCache(site.store).get(site.name).version == site.manifest.id
        lapse_leases(site.store)
        with Trainer(site.store, site.settings) as successor:
            successor.step()
        manifest = site.manifest
        assert manifest.questions == 60 + confirmations
        assert site.problems() == []
        assert site.owners() == {
            chain.snapshot for chain in (manifest.chain, manifest.fallback) if chain
        }
    assert fatal >= 3


@pytest.mark.parametrize("confirmations", [1, 10], ids=["delta", "snapshot"])
def test_a_trainer_frozen_past_its_lease_publishes_nothing(site, confirmations):
    site.confirm(made_up(60))
    store = Faulty(site.store)
    with (
        Trainer(store, patient(site.settings)) as frozen,
        Trainer(site.store, site.settings) as spare,
    ):
        frozen.step()
        assert not spare.step()
        assert spare.held == {}

        def freeze(transaction):
            if MANIFEST in transaction.written.get(model_table(site.name), {}):
                store.before_commit = None
                lapse_leases(site.store)
                spare.due_turns()

        before = site.manifest
        site.confirm(made_up(confirmations, seed=1))
        store.before_commit = freeze
        assert not frozen.step()
        assert site.manifest == before
        assert spare.step()
        assert not frozen.step()
        assert frozen.held == {}
    assert site.manifest.questions == 60 + confirmations
    assert site.problems() == []


def test_a_lease_outlives_work_that_takes_longer(site):
    brief = site.settings.model_copy(update={"lease": 0.3})
    with Trainer(site.store, brief) as busy:
        busy.step()
        outlived = site.store.now() + 3 * brief.lease
        wait_for(lambda: site.store.now() > outlived and has_trainer(site.store, site.name))
    assert not has_trainer(site.store, site.name)


@pytest.mark.parametrize("applied", [False, True], ids=["write lost", "reply lost"])
def test_an_outage_while_publishing_counts_nothing_twice(site, applied):
    def fail(transaction):
        if MANIFEST in transaction.written.get(model_table(site.name), {}):
            store.before_commit = None
            if applied:
                site.store.commit(transaction)
            raise UnavailableError("down")

    site.confirm(made_up(60))
    store = Faulty(site.store)
    with Trainer(store, site.settings) as trainer:
        trainer.step()
        site.confirm(made_up(1, seed=1))
        store.before_commit = fail
        with pytest.raises(UnavailableError):
            trainer.step()
        site.confirm(made_up(1, seed=2))
        trainer.step()
    assert site.manifest.questions == 62
    assert site.problems() == []


@pytest.mark.parametrize("folds_since", [0, 1, 2, 3])
def test_a_store_that_steps_back_is_followed(trained, trainer, models, folds_since):
    older = copy_of(trained)
    for question in made_up(2, seed=1):
        trained.confirm([replace(question, tags=("lost",))])
        trainer.step()
    assert models.get(trained.name).model.tag_counts()["lost"] == 2
    restore(trained, older)
    for question in made_up(folds_since, seed=2):
        trained.confirm([question])
        trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name).version == trained.manifest.id
    assert models.get(trained.name).model.tag_counts() == trained.tag_counts()
    assert trained.problems() == []


def test_chunks_lost_before_the_manifest_moves_are_not_published(site):
    def lose_chunks(transaction):
        if MANIFEST in transaction.written.get(model_table(site.name), {}):
            store.before_commit = None
            restore(site, older)

    site.confirm(made_up(60))
    store = Faulty(site.store)
    with Trainer(store, site.settings) as trainer:
        trainer.step()
        site.confirm(made_up(10, seed=1))
        older, store.before_commit = copy_of(site), lose_chunks
        assert not trainer.step()
        assert trainer.step()
    assert site.problems() == []


@pytest.mark.parametrize("part", ["served/0", "served-changes/1"])
def test_a_damaged_version_falls_back_to_the_one_before_and_is_replaced(
    trained, trainer, models, part
):
    versions = []
    for batch in (made_up(9, seed=1), made_up(1, seed=2), made_up(1, seed=3)):
        versions.append(trained.manifest.id)
        trained.confirm(batch)
        trainer.step()
    trained.damage(f"{trained.manifest.chain.snapshot}/{part}")
    assert "checksum" in trained.problems()[0]
    live = models.get(trained.name)
    assert live.version == versions[0 if part == "served/0" else 2]
    assert suggested(live, "yeast dough")[0] == "bread"
    assert trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name).version == trained.manifest.id
    assert trained.problems() == []


@pytest.mark.parametrize("part", ["counts/0", "counts-changes/0", MANIFEST])
def test_damaged_counts_are_rebuilt_from_the_ledger(site, models, part):
    with Trainer(site.store, site.settings) as trainer:
        for batch in (made_up(60), made_up(1, seed=1)):
            site.confirm(batch)
            trainer.step()
    served = models.get(site.name).version
    if part == MANIFEST:
        site.put(
            model_table(site.name),
            {MANIFEST: encode_manifest(site.manifest).replace(b":61", b":16")},
        )
    else:
        site.damage(f"{site.manifest.chain.snapshot}/{part}")
    assert "checksum" in site.problems()[0]
    models.refresh(wait=True)
    assert models.get(site.name).version == served
    with Trainer(site.store, site.settings) as trainer:
        assert trainer.step()
    assert site.manifest.questions == 61
    assert site.problems() == []


def test_a_newer_format_is_refused_and_left_alone(trained, trainer):
    newer = encode_manifest(replace(trained.manifest, format=FORMAT + 1))
    trained.put(model_table(trained.name), {MANIFEST: newer})
    parts = trained.parts()
    with pytest.raises(InputError, match="upgrade tagloop"):
        trainer.step()
    models = ModelCache(trained.store)
    assert models.get(trained.name) is None
    assert "upgrade tagloop" in models.failure(trained.name)
    assert trained.store.get(model_table(trained.name), [MANIFEST]) == [newer]
    assert trained.parts() == parts


def test_the_cache_serves_through_an_outage_and_through_a_slow_load(trained, trainer):
    def down(_):
        raise UnavailableError("down")

    store, may_load = Faulty(trained.store), threading.Event()
    models = ModelCache(store)
    old = models.get(trained.name)
    trained.confirm(made_up(10, seed=1))
    trainer.step()
    store.before_read = down
    models.refresh(wait=True)
    assert models.get(trained.name) is old

    loading = threading.Event()
    store.before_read = lambda table: (
        table == blobs_table(trained.name) and (loading.set() or may_load.wait(60))
    )
    wait_for(lambda: models.refresh() or loading.is_set(), "the load to begin")
    models.refresh()
    assert models.get(trained.name) is old
    may_load.set()
    wait_for(lambda: models.refresh() or models.get(trained.name).version == trained.manifest.id)


def test_verify_holds_under_traffic(trained, trainer):
    traffic = iter(made_up(200, seed=1))

    def interfere(table):
        if table.name in ("log", "model-parts") and (question := next(traffic, None)):
            trained.change(str(len(question.title)), tags=question.tags)
            trainer.step()

    for _ in range(3):
        quiet, trained.store = trained.store, Faulty(trained.store, before_read=None)
        reads = itertools.count()
        trained.store.before_read = lambda table, reads=reads: next(reads) < 40 and interfere(table)
        before = trained.ledger.log.head()
        assert trained.problems() == []
        assert trained.ledger.log.head() > before
        trained.store = quiet


@pytest.mark.parametrize("fields", [{"tags": ("other",)}, {"body": "other words"}, {"tags": ()}])
def test_verify_fails_when_the_ledger_changed_without_a_count_update(trained, fields):
    class Unlogged(Ledger):
        def __init__(self):
            super().__init__(trained.store, trained.name)
            self.log.append = lambda *_: None

    assert trained.problems() == []
    trained.ledger = Unlogged()
    trained.change("3", **fields)
    assert trained.problems()
