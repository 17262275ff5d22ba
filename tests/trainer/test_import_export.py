import json
import random

import pytest
from msgspec.structs import replace

from support.changes import change_of
from support.training_site import Site, made_up
from tagloop.errors import InputError
from tagloop.histories import History
from tagloop.ledger import Ledger, list_sites
from tagloop.questions import Question
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop_trainer.admin import importing, reading
from tagloop_trainer.admin.backup import backup_lines


@pytest.fixture
def load(store, tmp_path):
    def load(rows, site="cooking", dry_run=False, replace=False):
        path = tmp_path / "history.jsonl"
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        load.history = History(path)
        loading = importing.Import(Ledger(store, site), [load.history])
        loading.check(replace, lambda _: None)
        report = loading.apply(dry_run, 1000, lambda _: None)
        return report.new, report.changed, report.unchanged

    return load


def rows_of(questions):
    return [{"id": number, **question.given()} for number, question in enumerate(questions)]


def exported(ledger):
    return [line for lines in backup_lines(ledger) for line in lines]


def stored(site):
    return {id: entry for page in site.ledger.entries() for id, entry in page}


def test_file_order_is_kept_and_a_second_import_changes_nothing(site, load, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 7)
    questions = made_up(30)
    rows = [question.given() for question in questions]
    retagged = replace(questions[0], tags=("retagged",))
    assert load([*rows, retagged.given()]) == (30, 0, 0)
    assert [*site.ledger.history(99).values()] == [*questions[1:], retagged]
    before = stored(site), site.ledger.log.head()
    assert load([*rows, retagged.given()]) == (0, 0, 30)
    assert (stored(site), site.ledger.log.head()) == before


def test_time_decides_and_a_live_event_wins_a_tie(site, load):
    def tags_after(tag, **times):
        load([{"id": 1, "title": "Why?", "tags": [tag], **times}])
        return site.ledger.get(["1"])[0].tags[0]

    assert tags_after("first") == "first"
    assert tags_after("later import") == "later import"
    assert tags_after("dated", created="2020-01-01") == "dated"
    assert tags_after("undated") == "dated"
    site.change("1", tags=("live",))
    assert tags_after("older", at="2021-01-01") == "live"
    assert tags_after("tie", at=1_700_000_000) == "live"
    assert tags_after("edited", created="2020-01-01", last_edit_date="2024-01-01") == "edited"


def test_an_omitted_body_keeps_the_stored_one(site, load):
    load([{"id": 1, "title": "Why?", "body": "Because.", "tags": ["a"]}])
    assert load([{"id": 1, "title": "Why?", "tags": ["b"]}]) == (0, 1, 0)
    assert [*site.ledger.history(1).values()] == [Question("Why?", "Because.", ("b",))]


def test_a_dry_run_reports_and_writes_nothing(store, load):
    assert load(rows_of(made_up(5)), dry_run=True) == (5, 0, 0)
    assert list_sites(store) == []
    assert exported(Ledger(store, "cooking"))[:-1] == []


def test_another_sites_file_is_stopped_before_any_write(site, load):
    load(rows_of(made_up(20)))
    before, other = stored(site), rows_of(made_up(40, seed=1))[::-1]
    with pytest.raises(InputError, match=r"20 of the 20 ids .* --replace"):
        load(other)
    assert stored(site) == before
    assert load(other[-6:] + rows_of(made_up(20))[6:]) == (0, 6, 14)
    assert load(other, replace=True) == (20, 14, 6)


def test_a_deleted_id_stays_deleted(site, load):
    site.change("1", deleted=True)
    rows = [*rows_of(made_up(3)), {"id": 2, "deleted": True}]
    assert load(rows) == (2, 0, 0)
    assert [id for id, entry in stored(site).items() if not entry.deleted] == ["0"]


@pytest.mark.parametrize("seed", range(3))
def test_export_then_import_gives_the_same_ledger(site, load, seed):
    rng = random.Random(seed)
    load(rows_of(made_up(15)))
    for number, question in enumerate(made_up(80, seed=1)):
        fields = replace(question, title=f" {question.title}\x1b\u2028é\n").given()
        fields = {name: value for name, value in fields.items() if rng.random() < 0.5}
        fields = rng.choices([fields or {"body": ""}, {"tags": ()}, {"deleted": True}], [8, 1, 1])[
            0
        ]
        stamp = (rng.randrange(1_600_000_000_000_000, 1_700_000_000_000_000), 0, 0, number, 0)
        site.ledger.apply([change_of(str(rng.randrange(8, 50)), stamp, **fields)])
    rules = change_rules(
        site.store, site.name, lambda r: r.block("a").declare("b").add_synonym("c", "d")
    )

    def essence(entry):
        stamps = entry.title_stamp, entry.body_stamp, entry.tags_stamp
        return entry.text, entry.tags, entry.deleted, [stamp and stamp[0] for stamp in stamps]

    backup, copy = exported(site.ledger), Site(site.store, site.settings, "copy")
    load(backup, site="copy")
    assert load.history.report() is None
    assert exported(copy.ledger)[:-1] == backup[:-1]
    assert {id: essence(entry) for id, entry in stored(copy).items()} == {
        id: essence(entry) for id, entry in stored(site).items()
    }
    assert copy.ledger.totals() == site.ledger.totals()
    assert read_rules(site.store, "copy") == rules
    assert load(backup) == (0, 0, len(backup) - 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"backup": 3, "id": "1"}, "line 4: the backup has format 3"),
        ({"backup": 1, "rules": {"blocked": "x"}}, "tag rules cannot be read"),
        ({"backup": 1, "rules": {"synonyms": {"a": "b", "b": "a"}}}, "cycle"),
    ],
)
def test_a_backup_that_cannot_be_restored_whole_writes_nothing(store, load, line, message):
    with pytest.raises(InputError, match=message):
        load([*rows_of(made_up(3)), line])
    assert list_sites(store) == []
