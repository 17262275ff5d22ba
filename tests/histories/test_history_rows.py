import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import pytest

from tagloop.errors import InputError
from tagloop.histories import History, RawRow, oldest_first, read_history


@pytest.fixture
def history(tmp_path):
    def write(content, **options):
        path = tmp_path / "history"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return History(path, **options)

    return write


def lines(*records):
    return "\n".join(map(json.dumps, records))


def seconds(*date):
    return datetime(*date, tzinfo=UTC).timestamp()


def test_fasttext_labels_may_stand_anywhere(history):
    rows = history("__label__a __label__B Flat, bread?\n\nNo label\nRye __label__c loaf\n")
    assert [row[1:4] for row in rows] == [
        ("Flat, bread?", "", ("a", "B")),
        ("Rye loaf", "", ("c",)),
    ]
    assert rows.report().endswith("skipped 1 row: no tags (line 3)")


@pytest.mark.parametrize(
    ("table", "tags"),
    [
        ('title,labels\nA,good first issue\nB,"bug, ui"', [("good first issue",), ("bug", "ui")]),
        ("title,tags\nA,good first issue\nB,bug", [("good", "first", "issue"), ("bug",)]),
        ("title,labels\nA,good first issue\nB,bug", [("good first issue",), ("bug",)]),
        ("title,labels\nA,needs tests\nB,needs docs", [("needs tests",), ("needs docs",)]),
        ("title,labels\nA,rye bread\nB,bread yeast", [("rye", "bread"), ("bread", "yeast")]),
        ("subject,category\nA,Late Delivery\nB,Refund", [("Late Delivery",), ("Refund",)]),
    ],
)
def test_the_tag_separator_is_decided_for_the_whole_file(history, table, tags):
    assert [row.tags for row in history(table)] == tags


def test_many_different_lists_of_labels_are_set_apart_by_spaces(history):
    rows = history("title,labels\n" + "".join(f"Q,a{n} b{n}\n" for n in range(10)))
    assert [row.tags for row in rows] == [(f"a{n}", f"b{n}") for n in range(10)]


@pytest.mark.parametrize("spell", [json.dumps, repr, ascii])
def test_escapes_in_a_quoted_list_of_tags(history, spell):
    tags = ["🐛 bug", "café", 'won\'t "fix"', "c:\\temp"]
    (row,) = history("title\ttags\nQ\t" + spell(tags))
    assert list(row.tags) == tags


@pytest.mark.parametrize(
    ("content", "title"),
    [
        ("__label__a which , title , body\n", "which , title , body"),
        ('cut short"}\n{"title": "Why __label__b ?", "tags": ["a"]}', "Why __label__b ?"),
        ('[]\n{"title": "Q", "tags": ["a"]}', "Q"),
        ('[null, {"title": "Q", "tags": ["a"]}]', "Q"),
        ("title,tags\nWhy __label__b ?,a", "Why __label__b ?"),
    ],
)
def test_what_a_row_holds_does_not_change_the_format(history, content, title):
    assert [(row.title, row.tags) for row in history(content)] == [(title, ("a",))]


def test_the_data_explorers_post_link_holds_an_id_and_a_title(history):
    link = '"{\n  ""id"": 5,\n  ""title"": ""Why?""\n}"'
    assert [row[:2] for row in history(f"Post Link,Tags\n{link},<a>")] == [("5", "Why?")]
    assert [row[:2] for row in history("Post Link,Title,Tags\n5,How?,<a>")] == [("5", "How?")]


def test_control_characters_in_a_dump_do_not_refuse_it(history):
    (row,) = history(
        '<posts><row Title="Q" Body="red&#x1B;[31m&#xA;&amp;#x1B;" Tags="|a|"/></posts>'
    )
    assert row.body == "red [31m\n&#x1B;"


def test_one_stray_comma_does_not_change_the_separator(history):
    rows = list(history("title,tags\n" + "".join(f"Q,a b{n}\n" for n in range(30)) + 'Q,"a, c"'))
    assert (rows[0].tags, rows[-1].tags) == (("a", "b0"), ("a", "c"))


def test_a_few_commas_keep_many_labels_whole(history):
    labels = "".join(f"Q,area {n}\n" for n in range(50))
    rows = list(history(f'title,labels\n{labels}Q,"bug, ui"\nQ,"bug, docs"'))
    assert (rows[0].tags, rows[-1].tags) == (("area 0",), ("bug", "docs"))


def test_entities_in_a_table_that_is_not_escaped_stay(history):
    (row,) = history("Title,Body,Tags\nWhat is &amp;?,<p>a &lt; b</p>,<html>")
    assert (row.title, row.body) == ("What is &amp;?", "<p>a &lt; b</p>")


def test_tsv_without_quoting(history):
    rows = history('title\ttags\n"Hello" fails\ta\n"Open\tb\n')
    assert [row.title for row in rows] == ['"Hello" fails', '"Open']


@pytest.mark.parametrize("untagged", [False, True])
def test_answers_among_questions(history, untagged):
    typed = history("Id,PostTypeId,Title,Body,Tags\n1,2,Q,So.,a\n2,1,Q,Why?,a", untagged=untagged)
    assert [row.id for row in typed] == ["2"]
    untyped = history("Id,Title,Body,Tags\n1,NULL,So.,NULL\n2,Q,Why?,a", untagged=untagged)
    assert [row.id for row in untyped] == ["2"]


def test_a_field_of_any_length(history):
    (row,) = history("title,body,tags\nQ," + "x" * 3_000_000 + ",a")
    assert len(row.body) == 3_000_000


def test_a_row_without_an_id_gets_the_same_one_in_every_format(history):
    ids = [
        next(iter(history(content))).id
        for content in (
            lines({"title": "Crème  brûlée", "tags": ["a"]}),
            "Id,Title,Tags\n,Cre\u0300me brûlée ,b",
            "__label__c Crème brûlée",
            "__label__c Crème caramel",
        )
    ]
    assert ids[0] == ids[1] == ids[2] != ids[3]


def test_ids_as_spreadsheets_format_them(history):
    rows = history('id,title,tags\n7.0,Q,a\n"1,234",Q,a\n007,Q,a\n1.5,Q,a')
    assert [row.id for row in rows] == ["7", "1234", "007", "1.5"]


def test_time_is_at_else_the_last_edit_else_created(history):
    question = {"title": "Q", "tags": ["a"]}
    created, edited = {"created": 100}, {"last_edit_date": 200}
    rows = history(
        lines(
            question | created | edited | {"at": 300},
            question | created | edited,
            question | created,
            question,
        )
    )
    assert [(row.at, row.created) for row in rows] == [
        (300, 100),
        (200, 100),
        (100, 100),
        (None, None),
    ]


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-02-13 12:00:00",
        "2024-02-13T13:00:00+01:00",
        "2024-02-13 04:00:00 PST",
        "1707825600",
        "1707825600000",
        "45335.5",
        "13/02/2024 12:00",
        "2/13/24 12:00 PM",
        "13.02.2024 12:00",
        "13 Feb 2024 12:00",
    ],
)
def test_spellings_of_a_time(history, spelling):
    (row,) = history(f"title,tags,created\nQ,a,{spelling}")
    assert row.created == seconds(2024, 2, 13, 12)


@pytest.mark.parametrize(("later", "first"), [("13/02/2024", (2, 1)), ("02/13/2024", (1, 2))])
def test_a_later_date_tells_day_from_month(history, later, first):
    row, _ = history(f"title,tags,created\nQ,a,01/02/2024\nQ,a,{later}")
    assert row.created == seconds(2024, *first)


def test_oldest_first_goes_by_creation_and_keeps_ties(history):
    times = [{"created": 300}, {"created": 100, "at": 900}, {}, {"at": 200}, {"created": 100}]
    rows = history(
        lines(*({"id": n, "title": "Q", "tags": ["a"]} | t for n, t in enumerate(times)))
    )
    assert [row.id for row in oldest_first(rows)] == ["2", "1", "4", "3", "0"]


def test_bad_lines_are_counted_and_their_neighbours_read(history, tmp_path):
    good = {"title": "Q", "tags": ["a"]}
    content = lines(
        good, [1], good | {"title": []}, *[good | {"tags": []}] * 7, good | {"automatic": True}
    )
    history('{"title": "cut short",\n' + content + '\n{"title": "Q", "body": NaN, "tags": ["a"]}')
    reports = []
    assert [row.line for row in read_history([tmp_path / "history"], reports.append)] == [2, 13]
    assert reports == [
        f"{tmp_path / 'history'}: skipped 11 rows: not JSON (line 1); not a JSON object (line 3); "
        "title: expected a string, got a list (line 4); no tags (lines 5, 6, 7, 8, 9 and 2 more); "
        "tagged automatically (line 12)"
    ]


def test_a_table_reports_the_line_on_which_a_row_starts(history):
    rows = history('title,body,tags\nQ,"two\nlines",a\nQ,one,two,a\nQ,text,a')
    assert [row.line for row in rows] == [2, 5]
    assert "more cells than the header has columns (line 4)" in rows.report()


def test_claimed_records_pass_through(history):
    marker = {"id": "1", "deleted": True}
    rows = history(lines(marker, {"id": "2", "title": "Q", "tags": ["a"], "site": "x"}))
    first, second = rows.entries(lambda record: "deleted" in record)
    assert first == RawRow(1, marker)
    assert second.record["site"] == "x"


def test_standard_input(monkeypatch):
    piped = io.BytesIO(gzip.compress(b"Title\nWhy?\nHow?\n"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    assert [row.title for row in History("-", untagged=True)] == ["Why?", "How?"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("[]", "no question"),
        ("title,tags\n", "no question"),
        ("title,votes\nQ,3", "no tags, labels or category field"),
        ("a,b\n1,2", "header has Title or Body"),
        ("title,Title,tags\nA,B,a", "two columns"),
        ('title,tags\nQ,a\n"Open,b\nQ,c', "(?<=history: )line 3: a quote"),
        ("title,tags,created\nQ,a,01/02/2024", "line 2: created: .* day or the month"),
        ("id,title,tags\n7.05E+07,Q,a", "line 2: a spreadsheet rounded"),
        ('[{"title": "Q", "tags": ["a"]}, {"ti', "not valid JSON after item 1"),
        ('{"error_id": 502, "error_message": "too many"}', "too many"),
        ('<posts><row Title="Q" Tags="|a|" />', "cut short"),
        ('<!DOCTYPE posts [<!ENTITY a "b">]><posts/>', "entities"),
        ("title,tags\nCrème,a".encode("cp1252"), "save it as UTF-8"),
        (gzip.compress(b"title,tags\nQ,a", mtime=0)[:-9], "gzip"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(history, content, cause):
    with pytest.raises(InputError, match=f"history: .*{cause}"):
        list(history(content))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        list(History(tmp_path / "absent"))


@pytest.mark.parametrize("separator", ",;\t|")
def test_any_body_survives_a_table(history, separator):
    pieces = [*",;\t|\"'\n{}[]é", "title", "__label__x", "word ", '{"a": 1}']
    generator = random.Random(separator)
    bodies = ["x" + "".join(generator.choices(pieces, k=12)) for _ in range(300)]
    text = io.StringIO()
    rows = [("title", "body", "tags"), *(("Q", body, "a") for body in bodies)]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert [row.body for row in history(text.getvalue())] == bodies


def test_a_damaged_file_raises_nothing_but_input_errors(history):
    generator = random.Random(0)
    samples = [
        lines({"id": 1, "title": "Q", "tags": [{"name": "a"}], "created": "2024-02-13"}),
        '[{"title": "Q", "labels": "a b", "at": 1707825600}]',
        'id,title,tags,created\r\n1,"Q",[a],13/02/2024 12:00',
        '<?xml version="1.0" encoding="utf-8"?><posts><row Id="1" Title="Q" Tags="|a|"/></posts>',
    ]
    outcomes = set()
    for _ in range(1500):
        damaged = bytearray(generator.choice(samples).encode())
        for _ in range(generator.randint(1, 2)):
            damaged[generator.randrange(len(damaged))] = generator.choice(b'\0\n\r"[]{},<9:\xff')
        try:
            outcomes.add(bool(list(history(bytes(damaged)))))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}
