"""`restore`, `import --undo` and `forget` as an operator runs them, with no role running."""

import json
import time
from contextlib import closing

import numpy as np
import pytest

from support.training_site import Site, made_up
from tagloop.bus import open_bus
from tagloop.errors import InputError
from tagloop.offsets import Offsets
from tagloop.registry.blobs import read_seen
from tagloop.store import open_store
from tagloop_trainer.refit.sample import fingerprints
from tagloop_worker.worker import Worker


@pytest.fixture
def store_settings(settings):
    """The commands run once on the embedded folder, and once on Kafka and Redis."""
    return settings


@pytest.fixture
def send(run, tmp_path):
    def send(topic, *events):
        (tmp_path / "events").write_text("\n".join(map(json.dumps, events)))
        run("send", topic, "events")

    return send


def work(settings, records):
    with (
        closing(open_store(settings)) as store,
        closing(open_bus(settings)) as bus,
        closing(Worker(settings, bus, store, grouped=False)) as worker,
    ):
        bus.create_topics(settings.topics)
        while records > 0:
            records -= worker.step()
        return Offsets(store).gaps()


def exported(run):
    return {line["id"]: line for line in map(json.loads, run("export").stdout.splitlines()[:-1])}


def test_restore_leaves_out_a_spree_that_no_worker_has_read(
    run, send, history, tmp_path, monkeypatch
):
    monkeypatch.setattr("tagloop_cli.restore.SECONDS_FOR_A_WORKER", 0)
    run("import", history)
    (tmp_path / "backup").write_text(run("export").stdout)
    before = exported(run)
    send("confirmations", {"id": 1, "tags": ["kept"]})
    time.sleep(0.01)
    until = time.time()
    time.sleep(0.01)
    send(
        "confirmations",
        *({"id": id, "tags": ["spam"]} for id in range(60)),
        {"id": 2, "deleted": True},
    )
    with pytest.raises(InputError, match=r"add --yes .* leaving out 60 after"):
        run("restore", "backup", "--until", until)
    assert exported(run) == before
    assert "of 59 questions" in run("restore", "backup", "--until", until, "--yes").stdout
    after = exported(run)
    assert (after.pop("1")["tags"], after.pop("2")["deleted"]) == (["kept"], True)
    assert after.items() < before.items() and len(after) == 58
    assert json.loads(run("status", "--json").stdout)["lag"] <= 1
    assert "ok, 59 questions" in run("verify").stdout


def test_undo_brings_back_the_same_backup_and_the_same_fit(run, history, tmp_path):
    def live_fit():
        return json.loads(run("models", "list", "--json").stdout)["model"].partition(".")[2]

    run("import", history)
    before = run("export").stdout, live_fit()
    rows = [{"id": f"x{n}", "title": q.title, "tags": ["x"]} for n, q in enumerate(made_up(150, 1))]
    (tmp_path / "wrong").write_text("\n".join(map(json.dumps, rows)))
    run("import", "wrong")
    assert "150 removed" in run("import", "--undo", "--dry-run").stdout
    with pytest.raises(InputError, match="add --yes to take back the import of wrong"):
        run("import", "--undo")
    assert "of 60 questions" in run("import", "--undo", "--yes").stdout
    assert (run("export").stdout, live_fit()) == before


def test_forget_leaves_no_word_and_names_what_remains(run, send, history, settings, store):
    secret = {"id": "7", "title": "My qzxsecret recipe", "body": "qzxsecret " * 2000}
    run("import", history)
    send("questions", {**secret, "at": "never"}, {"id": "8", "title": "Another"}, secret)
    send("confirmations", {**secret, "tags": ["qzxsecret"]})
    work(settings, 4)
    run("rebuild")
    send("questions", {**secret, "id": "unread"})
    site = Site(store, settings, "default")
    assert any(b"qzxsecret" in value for value in site.parts().values())
    with pytest.raises(InputError, match="no question with the id 'nope'"):
        run("forget", "7", "nope")
    with pytest.raises(InputError, match="unknown site 'defualt'"):
        run("forget", "7", "--site", "defualt")
    assert site.ledger.get(["7"])[0].confirmed

    said = run("forget", "7", "unread").stdout
    assert all(entry.deleted for entry in site.ledger.get(["7", "unread"]))
    assert not any(b"qzxsecret" in value for value in site.parts().values())
    assert site.manifest.fit_history.ids
    for fit in site.manifest.fit_history.ids:
        assert not np.isin(fingerprints(["7"]), read_seen(store, "default", fit).ids)
    assert "backup" in said and ("Kafka" in said) == ("Redis" in said) == bool(settings.kafka)
    if not settings.kafka:
        assert not any(
            b"qzxsecret" in file.read_bytes() for file in settings.data.glob("*.sqlite*")
        )
        assert "Another" in run("tail", "questions", "--no-follow").stdout
    assert work(settings, 3) == []
    assert "erased 1 question" in run("forget", "7").stdout
    assert "ok, 59 questions" in run("verify").stdout


@pytest.mark.parametrize("settings", ["embedded"], indirect=True)
def test_only_the_command_that_creates_a_store_says_so(run, send, settings, caplog):
    caplog.set_level("INFO")
    send("questions", {"id": 1, "title": "Why?"})
    run("status")
    assert caplog.text.count(f"created a new embedded store in {settings.data}") == 1
