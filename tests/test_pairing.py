"""Workers that meet a stranger, or find their store empty."""

import json
from contextlib import ExitStack, closing

import pytest
from msgspec import to_builtins

from support.following import read_all
from support.made_up import made_up_questions
from tagloop.bus import Partition, open_bus
from tagloop.bus.port import Mirror
from tagloop.pairing import Pairing, StrangerError
from tagloop.settings import Settings
from tagloop.status import read_status
from tagloop.store import META, Transaction, open_store
from tagloop_trainer.trainer import Trainer
from tagloop_worker.worker import Worker
from testbed.waiting import wait_for


class Role(ExitStack):
    """A worker in the group, stepped by hand."""

    def __init__(self, settings):
        super().__init__()
        self.settings = settings
        self.store = self.enter_context(closing(open_store(settings)))
        self.bus = self.enter_context(closing(open_bus(settings)))
        self.pairing = Pairing(settings, self.store, self.bus)
        self.worker = self.enter_context(closing(Worker(settings, self.bus, self.store)))

    def status(self):
        return read_status(self.settings, self.store, self.bus)

    def handle(self, topic, events):
        messages = [(b"%d" % each["id"], json.dumps(each).encode()) for each in events]
        self.bus.publish({self.settings.topics.resolve(topic): messages})
        wait_for(lambda: (self.worker.step(0.05), not self.status()["lag"])[1], interval=0)

    def answer_with_a_model(self, count):
        rows = [to_builtins(each) | {"id": n} for n, each in enumerate(made_up_questions(40))]
        self.handle("confirmations", rows)
        with Trainer(self.store, self.settings) as trainer:
            trainer.step(wait_for_refits=True)
        self.worker.models.refresh(wait=True)
        self.handle("questions", [{"id": 100 + n, "title": "dough yeast"} for n in range(count)])

    def predictions(self):
        records = read_all(self.bus, self.settings.topics.predictions)
        return sorted((each["id"], each["tags"]) for each in (json.loads(r.value) for r in records))


def used(settings):
    with Role(settings) as role:
        role.handle("questions", [{"id": 1, "title": "Why?"}])
    return settings


def changed(settings, **changes):
    return Settings(**settings.model_dump() | changes)


@pytest.mark.parametrize("forgotten", ["kafka", "redis"])
def test_a_worker_that_lacks_one_server_is_refused_and_harms_nothing(
    production_settings, forgotten
):
    with Role(changed(used(production_settings), **{forgotten: None})) as stranger:
        with pytest.raises(StrangerError, match=r"belongs with .*tagloop pair"):
            stranger.worker.step(0)
        assert "belongs with" in stranger.status()["refusal"]
    with Role(production_settings) as role:
        role.handle("questions", [{"id": 2, "title": "How?"}])
        assert role.predictions() == [("1", []), ("2", [])]
        assert role.status()["gaps"] == []


@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_a_move_needs_pair_and_then_the_old_store_is_the_stranger(
    redis_url, tagloop, tmp_path, flags
):
    old = used(Settings(data=tmp_path / "data"))
    new = changed(old, redis=redis_url)
    refused = tagloop.run("console", "--port", "0", settings=new, check=False)
    assert refused.returncode == 1 and "tagloop pair" in refused.stderr
    tagloop.run("pair", *flags, settings=new)
    with Role(new) as role:
        assert role.status()["lag"] == (0 if flags else 1)
        role.handle("questions", [{"id": 2, "title": "How?"}])
        assert role.predictions() == [("1", []), ("2", [])]
        assert role.status()["store_lost_at"] is None
    with Role(old) as role, pytest.raises(StrangerError):
        role.worker.step(0)


def test_another_database_is_a_stranger_and_another_address_is_not(redis_url, tmp_path):
    settings = used(Settings(data=tmp_path, redis=redis_url))
    with Role(changed(settings, redis=f"{redis_url[:-1]}1")) as role, pytest.raises(StrangerError):
        role.worker.step(0)
    used(changed(settings, redis=redis_url.replace("127.0.0.1", "localhost")))


def test_an_embedded_folder_may_move(tmp_path):
    used(Settings(data=tmp_path / "here"))
    with Role(used(Settings(data=(tmp_path / "here").rename(tmp_path / "there")))) as role:
        assert role.status()["store_lost_at"] is None


def test_a_store_and_a_bus_from_before_pairing_adopt_each_other(redis_url, tmp_path):
    settings = used(Settings(data=tmp_path / "data", redis=redis_url))
    with Role(settings) as role:
        unpairing = Transaction()
        unpairing.remove(META, ["pair"])
        role.store.commit(unpairing)
        role.bus.mirror({Partition(topic, 0): Mirror(0, "") for topic in settings.topics.inputs})
    with Role(changed(settings, data=tmp_path / "other")) as role, pytest.raises(StrangerError):
        role.worker.step(0)
    with Role(used(settings)) as role:
        assert role.status()["store_lost_at"] is None


@pytest.mark.parametrize("restarts", [False, True])
def test_a_flushed_store_is_reported_and_replaces_no_prediction(
    production_settings, redis_server, caplog, restarts
):
    with ExitStack() as stack:
        role = stack.enter_context(Role(production_settings))
        role.answer_with_a_model(5)
        before = role.predictions()
        assert before == [(str(100 + n), ["bread"]) for n in range(5)]
        if restarts:
            stack.close()
            role = stack.enter_context(Role(production_settings))
        redis_server.client.flushall()
        role.handle("questions", [{"id": 100, "title": "An edit"}, {"id": 200, "title": "New"}])
        assert role.predictions() == [*before, ("200", [])]
        assert caplog.text.count("THE STORE WAS LOST") == 1
        status = role.status()
        assert status["store_lost_at"] and status["sites"]["default"]["confirmed"] == 40
        role.handle("confirmations", [{"id": 101, "tags": ["bread"]}])
        assert role.status()["sites"]["default"]["quality"]["scored"] == 0
        role.pairing.force()
        assert role.status()["store_lost_at"] is None
        role.handle("questions", [{"id": 200, "title": "An edit right after the report's end"}])
        assert role.predictions() == [*before, ("200", []), ("200", [])]
