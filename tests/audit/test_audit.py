import json
import random

import pytest
from msgspec.structs import replace

from support.untidy import MISTAGGED, untidy_history
from tagloop.audit.run import audit
from tagloop.methods import live_method
from tagloop.questions import Question
from tagloop.rules import Rules


def audited(history, rules=None, method="default", **options):
    return audit(live_method(method), history, rules or Rules(), max_tags=5, limit=20, **options)


@pytest.mark.parametrize("method", ["default", "nb"])
def test_an_audit_finds_each_kind(method):
    report = audited(untidy_history(), method=method)
    assert {each.id for each in report.mistagged} == set(MISTAGGED)
    assert (report.mistagged[0].tags, report.mistagged[0].suggested) == (["fish"], ["Bread"])
    assert {frozenset(each.tags) for each in report.synonyms[:2]} == {
        frozenset(["eggs", "ova"]),
        frozenset(["coffee", "java"]),
    }
    assert [(each.tag, each.replaced_by) for each in report.faded] == [("coffee", ["java"])]


def test_an_audit_obeys_rules_and_dismissals():
    history = {id: replace(row, tags=(*row.tags, "triage")) for id, row in untidy_history().items()}
    rules = Rules().ignore("triage").add_synonyms({"ova": "eggs", "coffee": "java"})
    report = audited(history, rules)
    assert report.synonyms == report.faded == []
    assert [each.suggested for each in report.mistagged] == [["Bread", "triage"]] * 2
    dismissed = frozenset([report.mistagged[0].key])
    assert audited(history, rules, dismissed=dismissed).mistagged == report.mistagged[1:]


def test_no_tag_fades_in_a_history_that_is_shuffled_or_sorted_by_tag():
    rows = list(untidy_history().items())
    assert audited(dict(sorted(rows, key=lambda row: row[1].tags))).faded == []
    assert audited(dict(random.Random(0).sample(rows, len(rows)))).faded == []


@pytest.mark.parametrize("tags", [1, 60])
def test_a_site_of_one_tag_or_of_no_repeated_tag_has_nothing_to_merge(tags):
    report = audited({str(at): Question("?", "", (f"tag{at % tags}",)) for at in range(60)})
    assert report.synonyms == report.faded == []


def test_the_command_prints_findings_as_json_and_as_tables(tagloop):
    rows = [json.dumps({"id": id} | row.given()) for id, row in untidy_history().items()]
    (tagloop.folder / "history.jsonl").write_text("\n".join(rows))
    tagloop.run("import", "history.jsonl", "--site", "s")
    found = json.loads(tagloop.run("audit", "--site", "s", "--limit", 1, "--json").stdout)
    assert [len(found[kind]) for kind in ("mistagged", "synonyms", "faded")] == [1, 1, 1]
    assert found["mistagged"][0]["id"] in MISTAGGED
    assert found["synonyms"][0]["examples"][0]["title"]
    assert "Faded tags:\n" in tagloop.run("audit", "--site", "s").stdout
