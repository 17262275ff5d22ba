import json

import pytest

from tagloop.errors import TagloopError

ASKED = ("suggest", "--title", "Why does my dough need yeast?")


def printed(run, *arguments):
    return json.loads(run(*arguments).stdout)


def test_rules_answer_and_travel_with_a_backup(run, history, tmp_path):
    run("import", history)
    result = run("tags", "block", "BRE*", "fsh")
    assert "bread: still learned, but never suggested." in result.stdout
    assert "did you mean 'fish'?" in result.stderr
    run("tags", "ignore", "rice")
    run("tags", "manual", "e*")
    assert printed(run, "tags", "group", "f*", "--exactly-one", "--json")["matches"] == ["fish"]
    assert "fish" in printed(run, *ASKED)["tags"]

    (tmp_path / "backup.jsonl").write_text(run("export").stdout)
    run("import", "backup.jsonl", "--site", "copy")
    rules = printed(run, "tags", "list", "--json")
    assert printed(run, "tags", "list", "--json", "--site", "copy") == rules
    assert (rules["wildcards"], rules["groups"]) == (["BRE*"], {"f*": "exactly-one"})
    copy, original = (run("export", "--site", site).stdout for site in ("copy", "default"))
    assert copy.rpartition('"site"')[0] == original.rpartition('"site"')[0] != ""


def test_evaluate_obeys_the_rules_of_a_site_that_is_named(run, history):
    run("tags", "ignore", "bread", "--site", "s")
    run("tags", "synonym", "fish", "Seafood", "--site", "s")

    def tags(*arguments):
        return {
            tag["tag"] for tag in printed(run, "evaluate", history, "--json", *arguments)["tags"]
        }

    assert {"bread", "fish"} <= tags()
    assert tags("--site", "s") == tags() - {"bread", "fish"} | {"Seafood"}


def test_suggest_takes_an_ask(run, history):
    run("import", history)
    event = printed(run, *ASKED, "--limit", 2, "--chosen", "Bread", "--exclude", "f*")
    assert len(event["suggestions"]) == 2
    assert not {"bread", "fish"} & {each["tag"] for each in event["suggestions"]}
    with pytest.raises(TagloopError, match="limit"):
        run(*ASKED, "--limit", 0)
