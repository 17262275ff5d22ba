import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from support.stepped import SteppedLoop
from support.training_site import Site, made_up
from tagloop.ledger.collapse import describe_collapse
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.manifest import REJECTED, FitHistory, FitRecord, Flood, encode_manifest
from tagloop.registry.stored_rules import change_rules
from tagloop.status import SiteMetrics

pytestmark = pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)


@pytest.fixture
def loop(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path / "bus")) as loop:
        Site(store, loop.settings, "default").confirm(made_up(90))
        loop.fold()
        yield loop


def play(loop, seed, tags_of):
    questions = dict(enumerate(made_up(100, seed), 1000 * seed))
    loop.ask(*({"id": id, "title": each.title} for id, each in questions.items()))
    loop.confirm(*({"id": id, "tags": tags_of(id, each)} for id, each in questions.items()))
    loop.fold()


def raised(loop):
    """The alarms of the status, after a check that the gauge says the same."""
    (gauge,) = (m for m in SiteMetrics(loop.settings, loop.store).collect() if "alarms" in m.name)
    alarms = {alarm["kind"]: alarm["message"] for alarm in loop.status()["alarms"]}
    assert {sample.labels["kind"]: sample.value for sample in gauge.samples} == {
        kind: kind in alarms for kind in ("flood", "collapse", "refit")
    }
    return alarms


def test_a_fall_in_f1_is_raised_logged_once_and_ends(loop, caplog):
    play(loop, 1, lambda _, question: question.tags)
    assert raised(loop) == {}
    for seed in (2, 3):
        play(loop, seed, lambda id, _: [f"junk-{id}"])
        assert "Live F1 has fallen" in raised(loop)["collapse"]
    assert caplog.text.count("ALARM (collapse)") == 1
    play(loop, 4, lambda _, question: question.tags)
    assert "collapse" not in raised(loop)


def test_one_tag_on_everything_is_raised_though_f1_recovers(loop):
    play(loop, 1, lambda _, question: question.tags)
    for seed in (2, 3, 4):
        play(loop, seed, lambda *_: ["Spam"])
    assert "'Spam' is on 100 of the latest 100" in raised(loop)["collapse"]
    change_rules(loop.store, "default", lambda rules: rules.ignore("spam"))
    assert "collapse" not in raised(loop)


def test_floods_and_failed_refits_say_what_to_do(loop):
    site = Site(loop.store, loop.settings, "default")
    failed = FitRecord("1-aa", REJECTED, 0.0, 90, older_f1=0.1, older_baseline=0.5)
    for fit, kinds in ((failed, 2), (replace(failed, older_f1=0.6), 1)):
        history = FitHistory((fit,), floods=(Flood("needs triage", 2000),))
        manifest = replace(site.manifest, fit_history=history)
        site.put(model_table("default"), {MANIFEST: encode_manifest(manifest)})
        assert len(alarms := raised(loop)) == kinds
        assert "tags ignore 'needs triage' --site default" in alarms["flood"]


def test_chance_alone_raises_no_collapse(store_settings):
    rng = random.Random(0)
    for _ in range(300):
        level, size = rng.choice([0.03, 0.1, 0.3, 0.6, 0.95]), rng.randrange(90, 1000)
        f1s = [float(rng.random() < level) for _ in range(size)]
        tags = [["common" if rng.random() < level else "rare"] for _ in range(size)]
        assert describe_collapse(f1s, tags, str) is None
