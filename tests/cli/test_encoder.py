import json

import pytest

from support.help_desk import ASKED, ENCODER, events

pytestmark = pytest.mark.slow


def write(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def test_a_model_keeps_its_encoder_until_it_is_rebuilt_without(run, tmp_path):
    run("import", write(tmp_path / "desk.jsonl", events("default")), "--encoder", ENCODER)
    run("tags", "rename", "delivery", "post")
    run("verify")

    def explained():
        return json.loads(run("suggest", "--title", "Shipment is missing", "--explain").stdout)

    assert explained()["tags"] == ["post"]
    assert {each["id"] for each in explained()["similar"][:2]} <= {"q6", "q7", "q8"}
    run("rebuild", "--encoder", "none")
    assert "similar" not in explained()


def test_tags_are_declared_and_loaded_with_descriptions(run, tmp_path):
    run("tags", "declare", "Q1", "--description", "Parcels that are late", "--encoder", ENCODER)
    (tmp_path / "tags.csv").write_text("name,description\nQ2,Getting money back\nQ3,Signing in\n")
    run("tags", "load", tmp_path / "tags.csv")
    assert json.loads(run("tags", "list", "--json").stdout)["descriptions"]["Q3"] == "Signing in"
    found = [json.loads(run("suggest", "--title", title).stdout) for title in ASKED]
    assert [each["suggestions"][0]["tag"] for each in found] == ["Q1", "Q2", "Q3"]


def test_evaluate_can_go_by_names_alone(run, tmp_path):
    train = write(tmp_path / "train.jsonl", events())
    test = write(tmp_path / "test.jsonl", [{"title": k, "tags": [v]} for k, v in ASKED.items()])
    result = json.loads(
        run("evaluate", train, test, "--names-only", "--encoder", ENCODER, "--json").stdout
    )
    assert (result["train_questions"], result["questions"], result["f1"]) == (0, 3, 1)
    assert json.loads(run("evaluate", train, test, "--names-only", "--json").stdout)["f1"] == 0
