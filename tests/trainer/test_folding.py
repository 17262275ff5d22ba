import random

import pytest

from support.training_site import TOPICS, Faulty, Site, made_up, suggested
from tagloop.ledger import delete_site
from tagloop.questions import Question
from tagloop.registry.blobs import blobs_table
from tagloop.registry.cache import ModelCache
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules import Rules
from tagloop.store import LAST, Table
from tagloop_trainer.folding import plan
from tagloop_trainer.trainer import Trainer
from testbed.waiting import wait_for

KIMCHI = Question("Ferment napa cabbage with gochugaru", "", ("kimchi",))


def test_a_site_has_no_model_until_its_first_confirmation(site, trainer, models):
    site.change("1", title="Only asked")
    assert not trainer.step()
    assert models.get(site.name) is None
    site.confirm([KIMCHI])
    assert trainer.step()
    assert not trainer.step()
    models.refresh(wait=True)
    assert suggested(models.get(site.name), "napa cabbage") == ["kimchi"]


def test_a_small_fold_is_a_delta_that_is_applied_in_place(trained, trainer, models):
    live = models.get(trained.name)
    snapshot = live.version
    trained.confirm([KIMCHI])
    trainer.step()
    assert "kimchi" not in suggested(live, "ferment napa cabbage")
    models.refresh(wait=True)
    assert models.get(trained.name) is live
    assert live.version == trained.manifest.id != snapshot
    assert (trained.manifest.chain.snapshot, trained.manifest.chain.length) == (snapshot, 1)
    assert suggested(live, "ferment napa cabbage")[0] == "kimchi"


def test_a_new_snapshot_comes_when_a_tenth_has_moved(trained, trainer):
    lengths = []
    for question in made_up(9, seed=1):
        trained.confirm([question])
        trainer.step()
        lengths.append(trained.manifest.chain.length)
    assert lengths == [1, 2, 3, 4, 5, 6, 7, 8, 0]


def test_the_store_keeps_two_snapshots_and_no_folded_update(trained, trainer, monkeypatch):
    monkeypatch.setattr(plan, "MAX_DELTAS", 2)
    for question in made_up(10, seed=1):
        trained.confirm([question])
        trainer.step()
    manifest = trained.manifest
    assert manifest.chain.length <= 2
    assert trained.owners() == {manifest.chain.snapshot, manifest.fallback.snapshot}
    assert not any(
        key.startswith(f"{manifest.fallback.snapshot}/counts") for key in trained.parts()
    )
    assert trained.store.keys(Table(trained.name, "log")) == [LAST]


def test_a_deleted_question_soon_leaves_every_stored_version(trained, trainer):
    (id,) = trained.confirm([Question("My secret recipe", "", ("zanzibarite",))])
    trained.confirm(made_up(9, seed=1))
    trainer.step()
    holding = trained.owners()
    assert any(b"zanzibarite" in value for value in trained.parts().values())
    trained.change(id, deleted=True)
    trainer.step()
    assert trained.manifest.questions == 89
    wait_for(lambda: trainer.step() and not holding & trained.owners(), "the erasing snapshot")
    assert not any(b"zanzibarite" in value for value in trained.parts().values())
    assert trained.problems() == []
    trained.damage(f"{trained.manifest.chain.snapshot}/served/0")
    assert ModelCache(trained.store).get(trained.name).model.tag_counts() == trained.tag_counts()


def test_a_site_can_lose_its_last_question(site, trainer, models):
    (id,) = site.confirm([KIMCHI])
    trainer.step()
    assert models.get(site.name)
    site.change(id, deleted=True)
    trainer.step()
    models.refresh(wait=True)
    assert models.get(site.name).version == site.manifest.id
    assert suggested(models.get(site.name), KIMCHI.title) == []


def test_another_language_makes_the_trainer_rebuild(site, models):
    site.confirm(made_up(20))
    with Trainer(site.store, site.settings) as trainer:
        trainer.step()
    english = site.manifest
    site.settings = site.settings.model_copy(update={"language": "french"})
    assert "are made by" in site.problems()[0]
    with Trainer(site.store, site.settings) as trainer:
        assert trainer.step()
    assert site.manifest.signature != english.signature
    assert site.problems() == []
    assert models.get(site.name).version == site.manifest.id


def test_a_deleted_site_is_forgotten_and_can_begin_again(trained, trainer, models):
    assert models.get(trained.name)
    delete_site(trained.store, trained.name)
    trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name) is None
    assert trained.parts() == {}
    again = Site(trained.store, trained.settings)
    again.confirm([KIMCHI])
    trainer.step()
    models.refresh(wait=True)
    assert models.get(again.name).model.tag_counts() == {"kimchi": 1}


def test_a_site_deleted_during_a_publication_stays_deleted(site):
    def delete(transaction):
        if blobs_table(site.name) in transaction.written:
            delete_site(site.store, site.name)

    site.confirm(made_up(5))
    with Trainer(Faulty(site.store, delete), site.settings) as trainer:
        assert not trainer.step()
    assert site.manifest is None
    assert site.parts() == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_traffic_rules_and_restarts_leave_the_counts_equal_to_the_ledger(site, models, seed):
    rng = random.Random(seed)
    ids = site.confirm(made_up(70, seed))
    questions, tags = made_up(200, seed + 10), [*TOPICS, "other"]
    for _ in range(4):
        with Trainer(site.store, site.settings, only=site.name) as trainer:
            for _ in range(10):
                match rng.randrange(7):
                    case 0:
                        site.change(rng.choice(ids), deleted=True)
                    case 1:
                        site.change(rng.choice(ids), title=questions.pop().title)
                    case 2:
                        site.change(rng.choice(ids), tags=tuple(rng.sample(tags, rng.randrange(3))))
                    case 3:
                        pairs = dict(sorted(rng.sample(tags, 2)) for _ in range(rng.randrange(3)))
                        change_rules(site.store, site.name, lambda _, p=pairs: Rules(synonyms=p))
                    case _:
                        ids += site.confirm([questions.pop() for _ in range(rng.randint(1, 3))])
                if rng.random() < 0.7:
                    trainer.step()
                    models.refresh(wait=rng.random() < 0.5)
                    models.get(site.name)
            trainer.step()
        assert site.problems() == []
        models.refresh(wait=True)
        followed, fresh = models.get(site.name), ModelCache(site.store).get(site.name)
        assert followed.version == fresh.version == site.manifest.id
        synonyms = read_rules(site.store, site.name).synonyms
        assert followed.model.tag_counts() == site.tag_counts(synonyms)
        assert (
            followed.model.predict(questions, 5).predictions()
            == fresh.model.predict(questions, 5).predictions()
        )
