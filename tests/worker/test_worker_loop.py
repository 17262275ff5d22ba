"""The worker, stepped by hand on the embedded bus and on both stores."""

import time
from contextlib import suppress

import orjson
import pytest
from prometheus_client import REGISTRY

from support.changes import change_of
from support.stepped import SteppedLoop, in_review
from tagloop.errors import UnavailableError
from tagloop.ledger import START, Ledger, delete_site, list_sites
from tagloop.questions import Question
from tagloop.registry.stored_rules import change_rules

BREAD = {"title": "Why did my sourdough bread collapse?", "body": "The dough rose, then sank."}
STEAK = {"title": "How long should a steak rest?", "body": "The meat loses its juice."}


@pytest.fixture
def make_loop(store, tmp_path):
    loops = []

    def make(**settings):
        loops.append(SteppedLoop(store, tmp_path / "bus", **settings))
        return loops[-1]

    yield make
    for loop in loops:
        loop.close()


@pytest.fixture
def loop(make_loop):
    return make_loop()


def teach(loop, site="default"):
    loop.confirm(
        *({"site": site, "id": f"b{n}", **BREAD, "tags": ["bread"]} for n in range(6)),
        *({"site": site, "id": f"s{n}", **STEAK, "tags": ["steak"]} for n in range(6)),
    )
    loop.fold()


def stored(loop, id):
    return Ledger(loop.store, "default").get([id])[0]


def test_a_site_without_a_model_gets_empty_predictions(loop):
    loop.ask({"site": "new", "id": 7, **BREAD})
    empty = {"site": "new", "id": "7", "tags": [], "model": None, "suggestions": []}
    assert loop.read("predictions") == loop.read("review") == [empty]


def test_a_confirmed_tag_is_suggested_after_the_next_fold_on_its_own_site_only(loop):
    teach(loop, "cooking")
    loop.ask({"site": "cooking", "id": 1, **BREAD}, {"site": "other", "id": 1, **BREAD})
    tags = {event["site"]: event["tags"] for event in loop.read("predictions")}
    assert tags == {"cooking": ["bread"], "other": []}


def test_a_partial_or_late_edit_is_answered_from_the_latest_text(loop):
    teach(loop)
    loop.ask({"id": 1, "title": "Help", "body": STEAK["title"], "at": 20})
    loop.ask({"id": 1, "title": "Please help", "at": 30}, {"id": 1, **BREAD, "at": 10})
    assert [event["tags"] for event in loop.read("predictions")] == [["steak"]] * 3
    assert stored(loop, "1").question() == Question("Please help", STEAK["title"])


def test_a_confirmation_waits_for_its_question(loop):
    loop.confirm({"id": 1, "tags": [" Bread"]})
    assert (loop.status()["confirmed"], loop.status()["waiting"]) == (0, 1)
    loop.ask({"id": "1", **BREAD})
    status = loop.status()
    assert (status["confirmed"], status["waiting"], status["unfolded"]) == (1, 0, 1)
    assert status["quality"]["scored"] == 0
    assert stored(loop, "1").tags == ("Bread",)


def test_what_stays_unconfirmed_expires_and_a_vain_confirmation_is_rejected(make_loop):
    loop = make_loop(keep_unconfirmed=0.05)
    loop.confirm({"id": 1, "tags": ["bread"], "at": 5}, {"id": 3, **BREAD, "tags": ["bread"]})
    loop.ask({"id": 2, **BREAD})
    time.sleep(0.1)
    loop.drain()
    (rejection,) = loop.read("rejected")
    assert "no question" in rejection["reason"]
    assert (rejection["topic"], rejection["offset"]) == ("tagloop.confirmations", 0)
    original = {"site": "default", "id": "1", "at": 5.0, "tags": ["bread"]}
    assert orjson.loads(rejection["value"]) == original
    assert Ledger(loop.store, "default").totals() == (1, 0, 0, 0)
    assert not stored(loop, "2").text


def test_an_automatic_confirmation_is_never_learned(loop):
    loop.confirm({"id": 1, **BREAD, "tags": ["bread"]})
    loop.confirm(*({"id": id, **BREAD, "tags": ["bot"], "automatic": True} for id in (1, 2)))
    assert [stored(loop, id).tags for id in "12"] == [("bread",), ()]
    assert loop.status()["unfolded"] == 1


def test_deletion_is_final_but_later_questions_are_still_answered(loop):
    teach(loop)
    loop.confirm({"id": "b0", "deleted": True, "at": 1}, {"id": "unseen", "deleted": True})
    for id in ("b0", "unseen"):
        loop.ask({"id": id, **STEAK})
        loop.confirm({"id": id, **STEAK, "tags": ["steak"]})
        assert stored(loop, id).question() == Question("")
    assert [event["tags"] for event in loop.read("predictions")] == [["steak"]] * 2
    assert loop.status()["confirmed"] == 11


def test_the_review_queue_is_least_sure_first_and_an_undo_returns_to_it(make_loop):
    loop = make_loop(review_threshold=1)
    teach(loop)
    loop.ask({"id": "clear", **BREAD}, {"id": "vague", "title": "Is my dough like meat?"})
    best = {e["id"]: e["suggestions"][0]["probability"] for e in loop.read("review")}
    assert best["vague"] < best["clear"]

    def queue():
        return [
            (id, entry.review_score)
            for id, entry in in_review(Ledger(loop.store, "default")).items()
        ]

    assert queue() == [("vague", best["vague"]), ("clear", best["clear"])]
    loop.confirm({"id": "vague", "tags": ["bread"]})
    assert queue() == [("clear", best["clear"])]
    loop.confirm({"id": "vague", "tags": []}, {"id": "clear", "deleted": True})
    assert queue() == [("vague", best["vague"])]


def test_a_sure_prediction_skips_review_and_follows_its_routes(make_loop):
    routes = [
        {"topic": "bakers", "tag": "Brea*"},
        {"topic": "bakers", "tag": "bread"},
        {"topic": "elsewhere", "site": "other"},
        {"topic": "certain", "min_probability": 1},
    ]
    loop = make_loop(routes=routes, review_threshold=0.1, auto_threshold=0.1)
    teach(loop)
    loop.ask({"id": 1, **BREAD}, {"id": 3, **STEAK})  # Neither id is drawn for a spot check.
    assert [(event["id"], event["confident"]) for event in loop.read("bakers")] == [
        ("1", ["bread"])
    ]
    assert loop.read("review") == loop.read("elsewhere") == []
    assert all(event["suggestions"][0]["probability"] == 1 for event in loop.read("certain"))
    assert loop.status()["review"] == 0


def test_each_question_is_scored_once_against_its_first_prediction(make_loop):
    loop = make_loop(auto_threshold=0.1)
    teach(loop)
    change_rules(loop.store, "default", lambda rules: rules.add_synonym("loaf", "bread"))
    loop.fold()
    loop.ask({"id": 1, **BREAD}, {"id": 2, **BREAD})
    loop.ask({"id": 2, **STEAK})  # the edit gets the right tag, but too late
    loop.confirm({"id": 1, "tags": ["loaf"]}, {"id": 2, "tags": ["steak"]})
    loop.confirm({"id": 2, "tags": []})
    loop.ask({"id": 2, **STEAK})
    loop.confirm({"id": 2, "tags": ["steak"]})
    quality = loop.status()["quality"]
    assert (quality["scored"], quality["f1"]) == (2, 0.5)
    assert [verdict["live"] for verdict in quality["auto"].pop("tags") if verdict["live"]] == [2]
    assert quality["auto"] == {"threshold": 0.1, "precision": 0.5, "coverage": 1.0, "sample": 2}


def test_a_prediction_stays_right_when_its_tag_is_renamed(loop):
    teach(loop)
    loop.ask({"id": 1, **BREAD})
    change_rules(loop.store, "default", lambda rules: rules.add_synonym("bread", "loaves"))
    loop.fold()
    loop.confirm({"id": 1, "tags": ["loaves"]})
    assert loop.status()["quality"]["f1"] == 1


BAD_RECORDS = {
    b"{nope": "json",
    b'{"id": 1, "title": "caf\xe9"}': "encoding",
    b'{"id": 1, "title": ["list"]}': "title",
    b'{"title": "no id"}': "id",
    b'{"id": 1}': "title",
    b"[" * 100_000: "json",
    b'{"id": 1, "title": "\\ud800"}': "title",
    b'{"id": 1, "title": "t", "at": "2999-01-01"}': "at",
    b'{"id": 1, "title": "%s"}' % (b"\\u0001" * 1_300_000): "size",
    b"": "json",
}


def test_bad_records_are_rejected_and_their_neighbours_served(loop):
    tombstones = REGISTRY.get_sample_value("tagloop_tombstones_total")
    good = [{"id": number, **BREAD} for number in range(len(BAD_RECORDS))]
    loop.ask(*(record for pair in zip(BAD_RECORDS, good, strict=True) for record in pair), None)
    assert [event["id"] for event in loop.read("predictions")] == [str(q["id"]) for q in good]
    rejections = loop.read("rejected")
    assert [rejection["reason"].split(":")[0] for rejection in rejections] == [
        *BAD_RECORDS.values()
    ]
    assert [rejection["offset"] for rejection in rejections] == [2 * q["id"] for q in good]
    assert REGISTRY.get_sample_value("tagloop_tombstones_total") == tombstones + 1


def test_sites_past_the_limit_are_rejected(make_loop):
    loop = make_loop(max_sites=2)
    loop.ask(*({"site": site, "id": 1, **BREAD} for site in ["a", "../b:*", "c", "a", "d"]))
    assert sorted(event["site"] for event in loop.read("predictions")) == ["../b:*", "a", "a"]
    assert ["limit of 2" in event["reason"] for event in loop.read("rejected")] == [True, True]


def test_a_deleted_site_starts_afresh(loop):
    teach(loop)
    delete_site(loop.store, "default")
    loop.confirm({"id": 1, **BREAD, "tags": ["fresh"]})
    loop.fold()
    loop.ask({"id": 2, **STEAK})
    assert list_sites(loop.store) == ["default"]
    assert loop.status()["confirmed"] == 1
    assert "steak" not in loop.read("predictions")[0]["tags"]


def test_a_model_that_fails_on_one_question_blocks_nothing(loop, monkeypatch):
    teach(loop)
    model = loop.worker.models.get("default").model
    predict = type(model).predict

    def brittle(self, questions, max_tags):
        if any(question.title == "poison" for question in questions):
            raise IndexError
        return predict(self, questions, max_tags)

    monkeypatch.setattr(type(model), "predict", brittle)
    loop.ask({"id": 1, "title": "poison"}, {"id": 2, **BREAD})
    assert [event["tags"] for event in loop.read("predictions")] == [[], ["bread"]]


def once_before(monkeypatch, target, name, action):
    original = getattr(target, name)

    def patched(*arguments):
        monkeypatch.setattr(target, name, original)
        action(lambda: original(*arguments))
        return original(*arguments)

    monkeypatch.setattr(target, name, patched)


def test_a_failed_send_commits_nothing_and_the_batch_is_served_again(loop, monkeypatch):
    def fail(_):
        raise UnavailableError("no broker")

    loop.send("questions", {"id": 1, **BREAD})
    once_before(monkeypatch, loop.bus, "publish", fail)
    with pytest.raises(UnavailableError):
        loop.drain()
    assert not stored(loop, "1").text
    loop.drain()
    assert len(loop.read("predictions")) == 1


def test_a_commit_whose_reply_is_lost_counts_once(loop, monkeypatch):
    def lose_reply(commit):
        commit()
        raise UnavailableError("connection reset")

    loop.ask({"id": 1, **BREAD})
    loop.send("confirmations", {"id": 1, "tags": ["bread"]})
    once_before(monkeypatch, loop.store, "commit", lose_reply)
    with pytest.raises(UnavailableError):
        loop.drain()
    loop.drain()
    status = loop.status()
    assert (status["confirmed"], status["unfolded"], status["quality"]["scored"]) == (1, 1, 1)


def test_a_race_on_one_id_loses_neither_change_and_repeats_no_prediction(loop, monkeypatch):
    ledger = Ledger(loop.store, "default")
    loop.ask({"id": 0, **STEAK})
    loop.send("questions", {"id": 1, **BREAD})
    rival = [change_of("1", (1, 1, 1, 1, 1), tags=("bread",))]
    once_before(monkeypatch, loop.store, "commit", lambda _: ledger.apply(rival))
    loop.drain()
    assert [update.new.question() for update in ledger.log.read(START)[0]] == [
        Question(**BREAD, tags=("bread",))
    ]
    assert len(loop.read("predictions")) == 2


def test_a_worker_that_was_frozen_is_fenced(make_loop, monkeypatch):
    zombie, successor = make_loop(), make_loop()
    zombie.ask({"id": 0, **STEAK})
    zombie.send("questions", {"id": 1, **BREAD})
    once_before(monkeypatch, zombie.store, "commit", lambda _: successor.ask({"id": 2, **BREAD}))
    zombie.drain()
    zombie.ask({"id": 3, **BREAD})
    assert [event["id"] for event in zombie.read("predictions")] == ["0", "1", "1", "2", "3"]


@pytest.mark.slow
def test_one_worker_serves_200_sites_in_one_batch(loop):
    sites = [f"site {number}" for number in range(200)]
    loop.confirm(*({"site": site, "id": 1, **BREAD, "tags": [site]} for site in sites))
    loop.fold()
    loop.ask(*({"site": site, "id": 2, **BREAD} for site in sites))
    assert [event["tags"] for event in loop.read("predictions")] == [[site] for site in sites]


def test_a_batch_too_large_for_the_store_is_served_in_smaller_ones(loop, monkeypatch):
    commit = loop.store.commit

    def picky(transaction):
        if any(len(values) > 20 for values in transaction.written.values()):
            raise UnavailableError("too large")
        return commit(transaction)

    monkeypatch.setattr(loop.store, "commit", picky)
    loop.send("confirmations", *({"id": id, **BREAD, "tags": ["bread"]} for id in range(100)))
    for _ in range(50):
        with suppress(UnavailableError):
            loop.drain()
    assert loop.status()["confirmed"] == 100
