from testbed.waiting import wait_for

SITE = {"site": "cooking"}


def test_the_queue_is_least_sure_first_and_follows_confirmations(console):
    def queued():
        return [row["id"] for row in console.get("/v1/review", params=SITE).json()["questions"]]

    console.loop.ask(
        SITE | {"id": "clear", "title": "Boil an egg with a runny yolk"},
        SITE | {"id": "vague", "title": "Something else entirely"},
    )
    assert queued() == ["vague", "clear"]
    console.loop.confirm(SITE | {"id": "vague", "tags": ["misc"]})
    assert queued() == ["clear"]
    assert console.get("/v1/review/question", params=SITE | {"id": "vague"}).status_code == 404
    console.loop.confirm(SITE | {"id": "vague", "tags": []})
    assert queued() == ["vague", "clear"]


def test_rules_take_effect_and_can_be_undone(console):
    def change(action, tag, **more):
        return console.post("/v1/rules", json=SITE | {"action": action, "tag": tag, **more})

    assert change("block", " Eggs").json()["blocked"] == ["eggs"]
    wait_for(lambda: "eggs" not in console.suggest("runny yolk")["tags"])
    change("unblock", "eggs")
    wait_for(lambda: "eggs" in console.suggest("runny yolk")["tags"])

    assert change("add_synonym", "eggs", target="egg").json()["synonyms"] == {"eggs": "egg"}
    assert change("add_synonym", "egg", target="eggs").status_code == 400
    assert change("add_synonym", "egg").json()["field"] == "target"
    assert change("block", "eggs", site="nowhere").status_code == 404


def test_completion_offers_used_and_declared_tags(console):
    def tags():
        return console.get("/v1/tags", params=SITE).json()["tags"]

    assert tags()[0] == {"tag": "bread", "questions": 3}
    console.post("/v1/rules", json=SITE | {"action": "declare", "tag": "tofu"})
    wait_for(lambda: tags()[-1] == {"tag": "tofu", "questions": 0})


def test_a_fit_can_be_pinned(console):
    def choose(action, **more):
        return console.post("/v1/models", json=SITE | {"action": action, **more}).json()

    assert choose("pin", fit="default")["pinned"] == "default"
    assert "none to roll back to" in choose("rollback")["error"]
    assert choose("unpin")["pinned"] is None


def test_completion_offers_no_blocked_or_renamed_tag(console):
    for rule in [
        {"action": "declare", "tag": "tea"},
        {"action": "add_synonym", "tag": "tea", "target": "drinks"},
        {"action": "block", "tag": "knives"},
    ]:
        console.post("/v1/rules", json={"site": "cooking", **rule}).raise_for_status()

    def offered():
        return [row["tag"] for row in console.get("/v1/tags?site=cooking").json()["tags"]]

    wait_for(lambda: offered() == ["bread", "eggs", "yeast", "drinks"])
