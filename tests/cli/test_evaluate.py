import json
from statistics import fmean

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from support.made_up import made_up_questions
from tagloop import Tagger
from tagloop.errors import InputError
from tagloop.metrics import f1
from tagloop_cli.evaluate import command

MARKUP = '<img src=x onerror="document.title=1"></text><script>'


def records(count, seed=0):
    questions = made_up_questions(count, seed)
    return [question.given() | {"id": f"q{count - n}"} for n, question in enumerate(questions)]


def write(name, rows):
    with open(name, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def read(name):
    with open(name) as file:
        return list(map(json.loads, file))


def evaluate(*arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train", records(200))
    write("test", records(50, seed=1))


@pytest.mark.parametrize("method", ["default", "llda"])
def test_predictions_are_the_taggers_in_test_order_and_give_the_reported_f1(method):
    result = json.loads(
        evaluate("train", "test", "--method", method, "--json", "--predictions=out")
    )
    events, test = read("out"), read("test")
    assert [event["id"] for event in events] == [row["id"] for row in test]
    suggested = Tagger.train(read("train"), method=method).suggest(test)
    assert [event["tags"] for event in events] == [prediction.tags for prediction in suggested]
    scores = [f1(event["tags"], row["tags"]) for event, row in zip(events, test, strict=True)]
    assert result["f1"] == pytest.approx(fmean(scores))
    assert (result["method"], result["train_questions"], result["questions"]) == (method, 200, 50)
    assert sum(tag["true"] for tag in result["tags"]) == sum(len(row["tags"]) for row in test)


def test_with_a_threshold_only_the_tags_that_earned_it_are_applied(monkeypatch):
    monkeypatch.setenv("TAGLOOP_AUTO_THRESHOLD", "0.8")
    # Held back, the oldest of these are predicted as "fickle", which they are not.
    fickle = [{"title": f"Quokka {n}", "tags": [f"once-{n}"]} for n in range(8)]
    fickle_later = [{"title": f"Quokka {n}", "tags": ["fickle"]} for n in range(8, 30)]
    write("train", [*fickle, *records(200), *fickle_later])
    result = json.loads(evaluate("train", "test", "--json", "--predictions=out", "--report=page"))
    verdicts = {each["tag"]: each for each in result["auto"]["tags"]}
    assert not verdicts["fickle"]["applied"]
    applied = [
        (tag, tag in row["tags"])
        for event, row in zip(read("out"), read("test"), strict=True)
        for tag in event["confident"]
    ]
    assert applied and all(verdicts[tag]["applied"] for tag, _ in applied)
    assert result["auto"]["precision"] == pytest.approx(fmean(right for _, right in applied))
    with open("page") as page:
        assert "<td>fickle</td><td>no</td>" in page.read()


def test_one_file_is_split_by_time():
    write("all", [row | {"created": 1000 - n} for n, row in enumerate(records(100))])
    evaluate("all", "--method=nb", "--predictions=out")
    assert [event["id"] for event in read("out")] == [f"q{n}" for n in range(81, 101)]


def test_questions_without_tags_are_predicted_but_not_scored():
    rows = records(10, seed=1)
    write("test", [row | {"tags": []} for row in rows[:4]] + rows[4:])
    result = json.loads(evaluate("train", "test", "--method=nb", "--json", "--predictions=out"))
    assert (result["questions"], len(read("out"))) == (6, 10)


def test_several_methods_make_one_table():
    lines = evaluate("train", "test", "--method=prior,nb", "--method=svm").splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["method", "prior", "nb", "svm"]
    results = json.loads(evaluate("train", "test", "--method=prior,nb", "--json"))["methods"]
    assert [f"{result['f1']:.3f}" for result in results] == [line.split()[1] for line in lines[3:5]]


@pytest.mark.parametrize(("flag", "count"), [("--max-tags=1", 1), ("--count=3", 3)])
def test_the_number_of_tags(flag, count):
    evaluate("train", "test", "--method=nb", flag, "--predictions=out")
    assert {len(event["tags"]) for event in read("out")} == {count}


def test_language_reaches_the_stemmer():
    write("train", [{"title": "Katze", "tags": ["b"]}] + [{"title": "Hund", "tags": ["a"]}] * 2)
    write("test", [{"title": "Katzen", "tags": ["b"]}])
    for language, score in (("german", 1), ("none", 0)):
        output = evaluate("train", "test", "--method=nb", "--json", "--language", language)
        assert json.loads(output)["f1"] == score


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "No such file"),
        (["train", "--method=bayes"], "unknown method"),
        (["train", "--count=9"], "--max-tags"),
        (["train", "--method=nb,svm", "--predictions=out"], "one method"),
        (["train", "test", "--predictions=test"], "already named"),
        (["train", "--report=absent/out.html"], "no folder"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(*arguments)
    assert len(read("test")) == 50


def test_the_report_stands_alone_and_shows_tags_as_text(chromium, tmp_path):
    write("test", [row | {"tags": [*row["tags"], MARKUP]} for row in records(50, seed=1)])
    evaluate("train", "test", "--method=nb,prior", "--report=out.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out.html").as_uri())
        assert page.get_by_role("cell", name=MARKUP).first.is_visible()
        assert page.locator("img, script").count() == 0
        assert page.locator("polyline.curve").count() == 4
        assert page.locator("svg text").filter(has_text="<img src=x").count() == 2
        assert requests == [page.url]
