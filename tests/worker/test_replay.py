import json
import random

import pytest

from tagloop.questions import Question
from tagloop.settings import Settings
from tagloop_cli.replaying import replay

TOPICS = {
    "bread": "dough yeast loaf knead crust",
    "steak": "beef sear grill ribeye rare",
    "tea": "steep leaves kettle oolong green",
}


def history(tags):
    rng = random.Random(0)
    return [Question(" ".join(rng.sample(TOPICS[tag].split(), 3)), "", (tag,)) for tag in tags]


def first_hit(outcomes, tag):
    return next((n for n, outcome in enumerate(outcomes) if tag in outcome.chosen), None)


@pytest.mark.parametrize("delay", [0, 7])
def test_a_question_is_answered_before_its_tags_are_learned(tmp_path, delay):
    outcomes = list(replay(Settings(data=tmp_path), history(["bread"] * 10), delay=delay))
    assert first_hit(outcomes, "bread") == delay + 1


@pytest.mark.parametrize(("learn_from", "learns_tea"), [(None, True), (10, False)])
def test_a_frozen_model_misses_what_comes_later(tmp_path, learn_from, learns_tea):
    questions = history(["bread", "steak"] * 5 + ["tea"] * 10)
    outcomes = list(replay(Settings(data=tmp_path), questions, learn_from=learn_from))
    assert (first_hit(outcomes, "tea") is not None) == learns_tea


def test_the_curve_rises_on_real_questions_and_live_storage_is_untouched(tagloop, corpus, tmp_path):
    live = Settings(data=tmp_path / "live", redis=f"unix://{tmp_path}/no-such-socket")
    result = tagloop.run("replay", corpus("devops", "train"), "--json", settings=live)
    summary = json.loads(result.stdout)
    assert summary["questions"] == summary["predictions"] == 2960
    assert summary["curve"][-1]["f1"] > summary["curve"][0]["f1"] + 0.05
    assert not live.data.exists()


def test_kept_data_can_be_opened_but_is_never_written_over(tagloop, tmp_path):
    file, kept = tmp_path / "history.jsonl", tmp_path / "kept"
    file.write_text("".join(json.dumps(q._asdict()) + "\n" for q in history([*TOPICS] * 4)))
    assert "12 predictions for 12 questions" in tagloop.run("replay", file, "--keep", kept).stdout
    again = tagloop.run("replay", file, "--keep", kept, check=False)
    assert (again.returncode, "not empty" in again.stderr) == (1, True)
    site = json.loads(tagloop.run("status", "--json", "--data", kept).stdout)["sites"]["default"]
    assert (site["confirmed"], site["quality"]["scored"]) == (12, 12)
