"""What the commands make of the files that people give them."""

import json
from contextlib import closing

import pytest

from support.made_up import made_up_questions
from support.paths import ROOT
from tagloop.bus import TopicReader, open_bus
from tagloop.errors import InputError
from tagloop.ledger import Ledger
from tagloop.store import open_store
from tagloop_cli.json_lines import refuse_other_formats
from tagloop_worker.worker import Worker

CASES = ROOT / "tests" / "histories" / "cases"
GERMAN = ["--column", "title=Titel", "--column", "body=Beschreibung", "--column", "tags=Etiketten"]


@pytest.fixture
def store_settings(embedded_settings):
    return embedded_settings


def write(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def entries(settings, *ids):
    with closing(open_store(settings)) as store:
        return Ledger(store, "default").get(list(ids))


def answered(settings):
    """The ids on the topics of predictions and of review, once a worker has caught up."""
    with closing(open_store(settings)) as store, closing(open_bus(settings)) as bus:
        bus.create_topics(settings.topics)
        with closing(Worker(settings, bus, store, grouped=False)) as worker:
            while worker.step(timeout=0):
                pass
        found = []
        for topic in (settings.topics.predictions, settings.topics.review):
            with closing(TopicReader(bus, topic)) as reader:
                found.append(sorted(json.loads(each.value)["id"] for each in reader.read(0)))
        return found


@pytest.mark.parametrize("command", ["import", "replay", "evaluate", "suggest"])
def test_every_command_takes_column_names_and_says_what_it_used(run, history, tmp_path, command):
    run("import", history)
    (tmp_path / "tickets").write_text("Titel,Beschreibung,Etiketten,Stand\nA,B,c,x\nD,E,f,x\n")
    assert (
        "tickets: used Titel as title, Beschreibung as body, Etiketten as tags; left Stand; "
        "made up ids from the text for rows without one: 2\n"
    ) in run(command, "tickets", *GERMAN).stderr
    with pytest.raises(InputError, match="--column title=NAME"):
        run(command, "tickets")


def test_a_later_export_updates_the_same_questions(run, store_settings):
    run("import", CASES / "gitlab.csv")
    assert "0 new, 1 changed, 1 unchanged" in run("import", CASES / "gitlab-later.csv").stdout
    assert entries(store_settings, "11")[0].tags == ("browser", "type::bug")


def test_a_second_file_gives_the_tags(run, store_settings):
    files = CASES / "Questions.csv", CASES / "Tags.csv"
    assert "2 new" in run("import", *files).stdout
    assert entries(store_settings, "80")[0].tags == ("python", "sorting")
    assert json.loads(run("evaluate", *files, "--json").stdout)["questions"] == 1


def test_a_backlog_is_predicted_and_reaches_review(run, history, store_settings):
    run("import", history)
    assert "add --ask" in run("import", CASES / "untagged.csv", "--dry-run").stderr
    assert "2 asked" in run("import", CASES / "untagged.csv", "--ask", "--dry-run").stdout
    assert answered(store_settings) == [[], []]
    report = json.loads(run("import", CASES / "untagged.csv", "--ask", "--json").stdout)
    assert (report["new"], report["asked"], report["skipped"]) == (1, 2, 0)
    predicted, reviewed = answered(store_settings)
    assert predicted == ["500001", "500002"]
    assert reviewed and set(reviewed) <= set(predicted)


def test_a_backlog_alone_leaves_confirmed_questions_as_they_are(run, history, tmp_path):
    run("import", history)
    backlog = write(tmp_path / "backlog", [{"id": 1, "title": "Old"}, {"id": "b", "title": "New"}])
    result = run("import", backlog, "--ask")
    assert "1 asked" in result.stdout and "not asked, as the site has tags" in result.stderr


def test_questions_of_the_training_set_are_predicted_but_not_scored(run, tmp_path):
    rows = [each.given() | {"id": n} for n, each in enumerate(made_up_questions(130))]
    train, new = write(tmp_path / "train", rows[:100]), rows[100:]
    seen = [
        rows[0] | {"tags": ["retagged"]},
        rows[1] | {"id": "other", "title": f" {rows[1]['title'].upper()}"},
        rows[2] | {"body": "Edited"},
    ]
    renumbered = [row | {"id": n} for n, row in enumerate(new)]
    clean = json.loads(run("evaluate", train, write(tmp_path / "new", renumbered), "--json").stdout)
    mixed = write(tmp_path / "mixed", seen + new)
    result = json.loads(run("evaluate", train, mixed, "--json", "--predictions", "out").stdout)
    assert (clean["in_training"], result["in_training"], result["questions"]) == (0, 3, 30)
    assert all(result[key] == clean[key] for key in ("f1", "thresholds", "tags"))
    assert result["whole_split"]["f1"] != result["f1"]
    assert len((tmp_path / "out").read_text().splitlines()) == 33
    assert "not scored: 3. With them, F1 would be" in run("evaluate", train, mixed).stdout
    with pytest.raises(InputError, match="all 100 test questions are in the training set"):
        run("evaluate", train, train)


@pytest.mark.parametrize(
    "name", ["untagged.csv", "german-header.csv", "gitlab-api.json", "zendesk-api.json"]
)
def test_send_refuses_another_format_and_sends_nothing(run, store_settings, name):
    with pytest.raises(InputError, match=r"nothing was sent.*import --ask"):
        run("send", "questions", CASES / name)
    with closing(open_bus(store_settings)) as bus:
        assert not TopicReader(bus, store_settings.topics.questions).read(0)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ((CASES / "history.xlsx").read_bytes(), "a workbook"),
        ((CASES / "history.parquet").read_bytes(), "a Parquet file"),
        ('{"id": 1}\n'.encode("utf-16"), "UTF-16"),
        (b'[\n{"id": 1},\n{"id": 2}\n]', "a JSON document"),
        (b'[\n{"id": 1}\n]', "a JSON document"),
        (b'{\n "id": 1\n}', "a JSON document"),
        (b'<posts>\n<row Id="1"/>', "XML"),
        (b"One\nTwo\nThree", "plain text"),
        (b"not json", None),
        (b'bad, line\nworse\n[{"id": 1}]\n{"id": 1, "title": "Q"}', None),
        (b'{"id": 1, "title": "cut', None),
        (b'{"id": 1, "title": "Q", "answers": [{"title": "A", "tags": []}]}', None),
    ],
)
def test_bad_lines_are_not_another_format(content, kind):
    if kind is None:
        refuse_other_formats("file", content.split(b"\n"), "questions")
    else:
        with pytest.raises(InputError, match=f"file is {kind}"):
            refuse_other_formats("file", content.split(b"\n"), "questions")
