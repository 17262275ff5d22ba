import gzip
import json
import random
from itertools import islice

import pytest

from tagloop.histories import Row
from tagloop.settings import Settings
from tagloop_cli.replaying import replay

TOPICS = {
    "bread": "dough yeast loaf knead crust",
    "steak": "beef sear grill ribeye rare",
    "tea": "steep leaves kettle oolong green",
}


def history(tags):
    rng = random.Random(0)
    titles = (" ".join(rng.sample(TOPICS[tag].split(), 3)) for tag in tags)
    return [Row(f"q{n}", next(titles), "", (tag,), None, None, n, {}) for n, tag in enumerate(tags)]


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


def test_a_repeated_id_is_played_and_an_oversize_row_stops_nothing(tmp_path):
    first, huge, last = history(["bread"] * 3)
    rows = [first, huge._replace(body="x" * 9_000_000), last._replace(id=first.id)]
    outcomes = replay(Settings(data=tmp_path), rows)
    assert [outcome.chosen for outcome in outcomes] == [[], None, ["bread"]]


def test_the_curve_rises_on_real_questions_and_live_storage_is_untouched(tagloop, corpus, tmp_path):
    live = Settings(data=tmp_path / "live", redis=f"unix://{tmp_path}/no-such-socket")
    file = tmp_path / "history.jsonl"
    with gzip.open(corpus("devops", "train")) as lines:
        file.write_bytes(b"".join(islice(lines, 1000)))
    result = tagloop.run("replay", file, "--json", settings=live)
    summary = json.loads(result.stdout)
    assert summary["questions"] == summary["predictions"] == 1000
    assert summary["curve"][-1]["f1"] > summary["curve"][0]["f1"] + 0.05
    assert not live.data.exists()


def test_kept_data_can_be_opened_but_is_never_written_over(tagloop, tmp_path):
    file, kept = tmp_path / "history.jsonl", tmp_path / "kept"
    rows = ({"id": q.id, "title": q.title, "tags": q.tags} for q in history([*TOPICS] * 4))
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    first = tagloop.run("replay", file, "--keep", kept, "--site", "food")
    assert "12 predictions for 12 questions" in first.stdout
    again = tagloop.run("replay", file, "--keep", kept, check=False)
    assert (again.returncode, "not empty" in again.stderr) == (1, True)
    site = json.loads(tagloop.run("status", "--json", "--data", kept).stdout)["sites"]["food"]
    assert (site["confirmed"], site["quality"]["scored"]) == (12, 12)
    imported = tagloop.run("import", file, "--site", "food", "--data", kept, "--dry-run")
    assert "0 new, 0 changed, 12 unchanged" in imported.stdout
