import json

import pytest

from support.training_site import Site, made_up
from tagloop.errors import TagloopError
from tagloop.histories import read_history
from tagloop.methods import live_method
from tagloop_trainer.lease import has_trainer
from testbed.waiting import wait_for


def suggestion(run, *arguments):
    return json.loads(run("suggest", "--title", "Why does my dough need yeast?", *arguments).stdout)


def test_import_reports_and_publishes_with_no_trainer(run, history):
    result = run("import", history)
    assert "default: 60 new, 0 changed, 0 unchanged, 1 skipped" in result.stdout
    assert "bread (" in result.stdout
    assert "no tags" in result.stderr and "line 61" in result.stderr
    event = suggestion(run, "--explain")
    assert event["tags"] == ["bread"]
    assert {"dough", "yeast"} & set(event["suggestions"][0]["words"])
    again = json.loads(run("import", history, "--json").stdout)
    assert (again["unchanged"], again["model"]) == (60, event["model"])
    assert "default: ok, 60 questions" in run("verify").stdout


def test_an_imported_site_predicts_as_the_library_does(run, corpus):
    train, test = corpus("devops", "train"), corpus("devops", "test")
    run("import", train)
    events = list(map(json.loads, run("suggest", test).stdout.splitlines()))
    questions = read_history([test], untagged=True)
    expected = live_method().train(read_history([train])).predict(questions, 5).predictions()
    assert [event["id"] for event in events] == [question.id for question in questions]
    same = sum(e["tags"] == p.tags for e, p in zip(events, expected, strict=True))
    assert same >= 0.99 * len(questions)


def test_rules_take_effect_and_travel_in_the_backup(run, history):
    run("import", history)
    run("tags", "rename", "bread", "baking")
    assert suggestion(run)["tags"] == ["baking"]
    run("import", "-", "--site", "copy", input=run("export").stdout)
    assert suggestion(run, "--site", "copy")["tags"] == ["baking"]
    copy, original = (run("export", "--site", site).stdout for site in ("copy", "default"))
    assert copy.rpartition('"site"')[0] == original.rpartition('"site"')[0] != ""
    run("tags", "unsynonym", "bread")
    run("tags", "block", "eggs")
    assert suggestion(run)["tags"] == ["bread"]
    assert run("tags", "list").stdout.splitlines()[1].split() == ["eggs", "blocked"]
    assert json.loads(run("verify", "--json").stdout)["ok"]


def test_rebuild_mends_what_verify_finds(run, history, store, store_settings):
    run("import", history)
    site = Site(store, store_settings, "default")
    for key in site.parts():
        site.damage(key)
    with pytest.raises(TagloopError, match="did not verify"):
        run("verify")
    with pytest.raises(TagloopError, match="cannot be read"):
        suggestion(run)
    assert "of 60 questions" in run("rebuild").stdout
    assert "ok" in run("verify").stdout
    assert "pinned" in run("models", "pin", "default").stdout
    assert "live, pinned" in run("models", "list").stdout


@pytest.mark.parametrize(
    "command",
    [
        "export",
        "verify",
        "rebuild",
        "suggest --title x",
        "tags block x",
        "models list",
        "models pin",
    ],
)
def test_an_unknown_site_is_named(run, command):
    with pytest.raises(TagloopError, match="unknown site 'nowhere'"):
        run(*command.split(), "--site", "nowhere")


def test_trainers_take_over_after_a_signal_and_after_a_kill(
    run, history, store, tagloop, store_settings
):
    settings = store_settings.model_copy(update={"lease": 1})
    site = Site(store, settings, "default")
    trainers = [tagloop.start("trainer", settings=settings) for _ in range(3)]
    wait_for(lambda: has_trainer(store, "default"), "a trainer")
    assert "of 60 questions" in run("import", history).stdout

    def active():
        return next((each for each in trainers if "training site" in each.log()), None)

    for number, end in enumerate(["stop", "kill"], 61):
        leaving = wait_for(active, "the active trainer")
        trainers.remove(leaving)
        assert getattr(leaving, end)() == {"stop": 0, "kill": -9}[end]
        site.change(f"late {number}", **made_up(1, number)[0].given())
        wait_for(lambda number=number: site.manifest.questions == number, "a spare to fold")
    assert site.problems() == []
    assert trainers[0].stop() == 0
    assert not has_trainer(store, "default")
