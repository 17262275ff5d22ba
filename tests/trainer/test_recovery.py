"""Restoring and undoing, against a twin site that never suffered the mistake."""

import itertools
import json
import random
import time
from contextlib import closing

import pytest

from support.stepped import SteppedLoop
from support.training_site import TOPICS, Faulty, Site, made_up
from tagloop.errors import InputError
from tagloop.histories import History
from tagloop.ledger import UNKNOWN, Ledger, delete_site, list_sites
from tagloop.present_tags import write_present_tags
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.store import Transaction
from tagloop_trainer.admin import reading, restore, undo
from tagloop_trainer.admin.backup import backup_lines
from tagloop_trainer.admin.importing import Import


class Killed(BaseException):
    pass


def quiet(_):
    pass


class Sites:
    """`main` gets every event and import. `twin` gets those that ought to survive."""

    def __init__(self, loop, folder, seed=0):
        self.loop, self.store, self.folder = loop, loop.store, folder
        self.random, self.names = random.Random(seed), itertools.count()
        self.clock = itertools.count(1_700_000_000)

    def write(self, rows):
        path = self.folder / f"{next(self.names)}.jsonl"
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return path

    def load(self, path, site="main", replace=False, store=None):
        loading = Import(Ledger(store or self.store, site), [History(path)])
        loading.check(replace, quiet)
        return loading.apply(False, 10, quiet)

    def history(self, ids, seed, **fields):
        questions = made_up(len(ids), seed)
        return self.write(
            {"id": id, **q.given(), **fields} for id, q in zip(ids, questions, strict=True)
        )

    def traffic(self, count, ids=range(40), sites=("main", "twin")):
        for question in made_up(count, self.random.random()):
            event = {"id": self.random.choice(ids), "at": next(self.clock)}
            topic, fields = self.random.choices(
                [
                    ("questions", {"title": question.title}),
                    ("questions", {"title": question.title, "body": question.body}),
                    ("confirmations", {"tags": self.random.sample(sorted(TOPICS), 2)}),
                    ("confirmations", {"tags": []}),
                    ("confirmations", {"deleted": True}),
                ],
                [2, 3, 6, 1, 1],
            )[0]
            receivers = ("main", "twin") if "deleted" in fields else sites
            self.loop.send(topic, *({"site": site, **event, **fields} for site in receivers))
        self.loop.drain()

    def lines(self, site="main"):
        return [line for lines in backup_lines(Ledger(self.store, site)) for line in lines]

    def restore(self, path, store=None, site="main", replace=False, **until):
        ledger = Ledger(store or self.store, site)
        job = restore.Restore(ledger, self.loop.bus, self.loop.settings, History(path), **until)
        job.plan(replace, quiet)
        job.apply(quiet)
        return job

    def undo(self, store=None):
        job = undo.Undo(
            Ledger(store or self.store, "main"), self.loop.bus, self.loop.settings.topics
        )
        job.plan(quiet)
        return job.apply(quiet)

    def killed(self, work, after):
        """Run `work` on a store that fails at a commit, and say whether it got that far."""
        commits = itertools.count()

        def kill(_):
            if next(commits) >= after:
                raise Killed

        try:
            work(Faulty(self.store, kill))
        except Killed:
            return True
        return False

    def assert_twins(self):
        main, twin = self.lines(), self.lines("twin")
        assert main[:-1] == twin[:-1]
        assert main[-1]["rules"] == twin[-1]["rules"]
        assert Ledger(self.store, "main").totals()[:3] == Ledger(self.store, "twin").totals()[:3]
        self.loop.fold()
        assert Site(self.store, self.loop.settings, "main").problems() == []


@pytest.fixture
def sites(store, tmp_path, request, monkeypatch):
    for module, name in ((reading, "BATCH_ROWS"), (restore, "BATCH_IDS"), (undo, "BATCH_IDS")):
        monkeypatch.setattr(module, name, 8)
    with closing(SteppedLoop(store, tmp_path / "bus")) as loop:
        sites = Sites(loop, tmp_path, getattr(request, "param", 0))
        first = sites.history(range(25), seed=1)
        for site in ("main", "twin"):
            sites.load(first, site)
        sites.traffic(30)
        yield sites


def pause():
    """Return a time that lies between the records so far and all later ones."""
    time.sleep(0.003)
    moment = time.time()
    time.sleep(0.003)
    return moment


seeded = pytest.mark.parametrize("sites", range(3), indirect=True)
embedded = pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)


@seeded
def test_a_restore_takes_back_a_spree_and_keeps_every_deletion(sites):
    backup = sites.write(sites.lines())
    sites.traffic(30, range(60))
    until = pause()
    sites.traffic(60, range(80), sites=["main"])
    sites.load(sites.history(range(20, 100), seed=2), replace=True)
    change_rules(sites.store, "main", lambda rules: rules.add_synonym("bread", "fish"))
    sites.loop.fold()
    for after in itertools.count(sites.random.randrange(4), 4):
        if not sites.killed(lambda store: sites.restore(backup, store, until=until), after):
            break
    assert after > 8
    sites.assert_twins()


@seeded
def test_a_deleted_site_comes_back_with_its_later_events(sites):
    backup = sites.write(sites.lines())
    sites.traffic(50, range(60))
    delete_site(sites.store, "main")
    sites.load(backup)
    assert sites.restore(backup).warnings == []
    sites.assert_twins()


@embedded
def test_a_later_backup_does_not_bring_a_repaired_spree_back(sites):
    backup, until = sites.write(sites.lines()), pause()
    sites.traffic(40, sites=["main"])
    sites.restore(backup, until=until)
    sites.restore(sites.write(sites.lines()))
    sites.assert_twins()


@embedded
def test_what_the_bus_has_lost_is_reported_and_kept_if_the_ledger_has_it(sites):
    backup = sites.write(sites.lines())
    sites.traffic(20)
    with sites.loop.bus._database() as database:
        database.execute("UPDATE topics SET consumed = next")
    sites.loop.bus.prune(time.time() + 10**7)
    warnings = sites.restore(backup).warnings
    assert sum(int(warning.split(", ")[2].split()[0]) for warning in warnings) == 40
    sites.assert_twins()


@embedded
def test_events_during_a_restore_stay(sites):
    backup, commits = sites.write(sites.lines()), itertools.count()
    store = Faulty(sites.store, lambda _: next(commits) < 12 and sites.traffic(4))
    sites.restore(backup, store, until=pause())
    sites.assert_twins()


@embedded
def test_another_sites_backup_is_restored_only_to_an_empty_site(sites):
    sites.load(sites.history(range(100, 110), seed=3), "other")
    backup, before = sites.write(sites.lines("other")), sites.lines()
    with pytest.raises(InputError, match="backup of site 'other'"):
        sites.restore(backup)
    assert sites.lines() == before
    assert sites.restore(backup, site="copy").planned.added == 10


@embedded
def test_a_restore_keeps_what_a_connector_has_read_or_brought_back(sites):
    ledger, transaction = Ledger(sites.store, "main"), Transaction()
    sites.loop.confirm({"site": "main", "id": "back", "deleted": True})
    backup = sites.write(sites.lines())
    ledger.edit(["back"], lambda writes, _: writes.entries.update(back=UNKNOWN))
    sites.load(sites.history(["back", "read", "imported"], seed=7))
    write_present_tags(transaction, "main", {"back": [], "read": ["bread"]})
    sites.store.commit(transaction)
    sites.restore(backup)
    assert [each.confirmed for each in ledger.get(["back", "read", "imported"])] == [
        True,
        True,
        False,
    ]


@seeded
def test_an_undo_takes_back_the_import_and_keeps_later_events(sites):
    rows = [{"id": id, **q.given()} for id, q in zip(range(15, 70), made_up(55, 4), strict=True)]
    for row in rows[::2]:
        row["at"] = 1_750_000_000  # later than the events to come, which thus leave no trace
    rules = {"backup": 1, "rules": {"blocked": ["eggs"], "synonyms": {"rice": "fish"}}}
    wrong = sites.write([rules, *rows, *({"id": id, "deleted": True} for id in range(70, 80))])
    assert sites.killed(lambda store: sites.load(wrong, replace=True, store=store), after=9)
    sites.load(wrong, replace=True)
    sites.load(wrong, replace=True)
    sites.traffic(60, range(90))
    for site in ("main", "twin"):
        change_rules(sites.store, site, lambda rules: rules.block("coffee"))
    sites.loop.fold()
    assert sites.killed(sites.undo, after=7)
    sites.undo()
    sites.assert_twins()
    with pytest.raises(InputError, match="no import that can be taken back"):
        sites.undo()


def test_a_deletion_erases_what_is_kept_for_undoing(sites):
    ledger = Ledger(sites.store, "main")
    kept, gone = list(ledger.history(2))
    sites.load(sites.history([kept, gone], seed=5, at=1_750_000_000))
    assert set(sites.store.keys(ledger.tables.undo)) == {kept, gone}
    sites.loop.confirm(*({"site": site, "id": gone, "deleted": True} for site in ("main", "twin")))
    assert sites.store.keys(ledger.tables.undo) == [kept]
    sites.undo()
    sites.assert_twins()


@embedded
def test_an_import_that_would_delete_stops_and_its_deletions_are_final(sites):
    ledger = Ledger(sites.store, "main")
    (id,), before = ledger.history(1), sites.lines()
    deleting = sites.write([{"id": id, "deleted": True, "backup": 1}])
    with pytest.raises(InputError, match=r"would delete 1 of .* --replace"):
        sites.load(deleting)
    assert sites.lines() == before
    report = sites.load(deleting, replace=True)
    assert (report.deleted, report.changed) == (1, 0)
    assert sites.store.keys(ledger.tables.undo) == []
    sites.undo()
    assert ledger.get([id])[0].deleted
    report = sites.load(sites.history([id], seed=6))
    assert (report.already_deleted, report.unchanged) == (1, 0)


@embedded
def test_any_cut_or_changed_backup_is_refused_before_a_write(sites):
    change_rules(sites.store, "main", lambda rules: rules.block("eggs").add_synonym("a", "b"))
    whole = sites.write(sites.lines()).read_bytes()
    lines, path, rng = whole.splitlines(keepends=True), sites.folder / "damaged", sites.random
    cuts = [whole[: rng.randrange(1, len(whole) - 1)] for _ in range(30)]
    places = [0, len(lines) - 1, *rng.sample(range(len(lines)), 8)]
    losses = [b"".join(lines[:at] + lines[at + 1 :]) for at in places]
    letters = [at for at, byte in enumerate(whole) if chr(byte).isalnum()]
    flips = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.sample(letters, 60)
    ]
    for damaged in (*cuts, *losses, *flips, b"".join(lines[:9]), whole + lines[3]):
        path.write_bytes(damaged)
        with pytest.raises(InputError):
            sites.load(path, "copy")
    assert "copy" not in list_sites(sites.store)
    path.write_bytes(b"\xef\xbb\xbf" + (whole * 2).replace(b"\n", b"\r\n\r\n"))
    sites.load(path, "copy")
    assert sites.lines("copy")[:-1] == sites.lines()[:-1]
    assert read_rules(sites.store, "copy") == read_rules(sites.store, "main")


@embedded
def test_a_backup_of_format_1_is_refused_only_if_cut_within_a_line(sites):
    path = sites.write({**line, "backup": 1} for line in sites.lines()[:-1])
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    with pytest.raises(InputError, match="cut short"):
        sites.load(path, "copy")
    path.write_bytes(whole)
    sites.traffic(20)
    delete_site(sites.store, "main")
    sites.restore(path)
    sites.assert_twins()
