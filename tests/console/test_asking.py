from testbed.waiting import wait_for

EGG = {"site": "cooking", "title": "Boil an egg with a runny yolk"}


def test_a_list_is_answered_in_order_and_each_question_asks_for_itself(console):
    asked = [
        EGG | {"id": 1, "limit": 1},
        {"site": "elsewhere", "id": 2, "title": "No model here"},
        EGG | {"id": 3, "chosen": ["EGGS"], "exclude": ["k*"]},
        EGG | {"id": 4, "limit": 1, "tags": ["eggs"]},
    ]
    answers = console.post("/v1/suggest", json=asked).json()
    assert answers == [console.post("/v1/suggest", json=each).json() for each in asked]
    suggested = [{each["tag"] for each in answer["suggestions"]} for answer in answers]
    assert suggested == [{"eggs"}, set(), {"bread", "yeast"}, {"eggs"}]
    assert console.post("/v1/suggest", json=[]).json() == []
    refusal = console.post("/v1/suggest", json=[EGG, EGG | {"limit": True}]).json()
    assert (refusal["field"], refusal["index"]) == ("limit", 1)


def test_a_rule_is_answered_with_its_matches(console):
    rule = {"site": "cooking", "action": "group", "tag": "*ea*"}
    assert console.post("/v1/rules", json=rule).json()["field"] == "kind"
    answer = console.post("/v1/rules", json=rule | {"kind": "exactly-one"}).json()
    assert (answer["groups"], answer["matches"]) == ({"*ea*": "exactly-one"}, ["bread", "yeast"])
    wait_for(lambda: len({"bread", "yeast"} & set(console.suggest(EGG["title"])["tags"])) == 1)
