"""A store that format 1 wrote still opens, and the loop goes on from it."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from support.stepped import SteppedLoop, in_review
from tagloop.bus import Partition
from tagloop.histories import History
from tagloop.ledger import Ledger, list_sites
from tagloop.offsets import Offsets
from tagloop.questions import Question
from tagloop.registry.blobs import SERVED, read_blob
from tagloop.registry.manifest import read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.store import META, open_store
from tagloop_trainer.admin.importing import Import

FIXTURES = Path(__file__).parent / "fixtures"
SITE = "café:1"


@pytest.fixture
def old_store(store_settings, request):
    if store_settings.redis:
        client = request.getfixturevalue("redis_server").client
        for verb, *parts in json.loads(unzipped("format-1.redis.json.gz")):
            client.execute_command(verb, *(part.encode("latin-1") for part in parts))
    else:
        store_settings.data.mkdir()
        (store_settings.data / "store.sqlite").write_bytes(unzipped("format-1.sqlite.gz"))
    with closing(open_store(store_settings)) as store:
        yield store


def unzipped(name):
    return gzip.decompress((FIXTURES / name).read_bytes())


def test_everything_reads_as_it_was_written(old_store):
    ledger = Ledger(old_store, SITE)
    body = "<p>I am trying to bake a loaf, but the dough is flat.</p>"
    assert list_sites(old_store) == [SITE]
    assert set(ledger.history(9).values()) == {
        Question("How to steep 緑茶?", "", ("tea",)),
        Question("Why is my bread flat?", body, ("loaf",)),
        Question("Searing a steak", "", ("steak",)),
    }
    assert ledger.totals() == (3, 1, 1, 1)
    assert list(in_review(ledger)) == ["2"]
    assert ledger.get(["4"])[0].deleted
    assert ledger.get(["1"])[0].tags_stamp[0] == 1_700_000_000_000_000
    assert read_rules(old_store, SITE).synonyms == {"loaf": "bread"}
    questions = Partition("tagloop.questions", 0)
    assert Offsets(old_store).stored([questions])[questions].offset == 2
    manifest = read_manifest(old_store, SITE)
    assert manifest.questions == 2
    assert read_blob(old_store, SITE, manifest.chain.snapshot, SERVED)[0]
    assert [update.id for update in ledger.log.read(manifest.position)[0]] == ["6"]


def test_the_loop_goes_on_from_it(old_store, tmp_path):
    with closing(SteppedLoop(old_store, tmp_path / "bus")) as loop:
        loop.drain()
        loop.fold()
        titles = ["Flat bread dough", "Searing steak"]
        loop.ask(*({"site": SITE, "id": title, "title": title} for title in titles))
        assert [event["tags"][0] for event in loop.read("predictions")] == ["bread", "steak"]
        assert loop.status(SITE)["quality"]["scored"] == 1
    assert old_store.get(META, ["format"]) == [b"2"]


def test_its_backup_imports_whole(old_store):
    history = History(FIXTURES / "format-1.backup.jsonl")
    loading = Import(Ledger(old_store, "copy"), [history])
    loading.check(False, lambda _: None)
    loading.apply(False, 10, lambda _: None)
    assert history.report() is None
    original, copy = (
        {
            id: (entry.question(), entry.deleted, {k: s[0] for k, s in entry.stamps().items()})
            for page in Ledger(old_store, site).entries()
            for id, entry in page
        }
        for site in (SITE, "copy")
    )
    assert copy == original and len(copy) == 6
    assert read_rules(old_store, "copy") == read_rules(old_store, SITE)
