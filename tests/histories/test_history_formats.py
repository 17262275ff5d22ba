"""The same three questions in every format, saved in the ways that people save them."""

import csv
import gzip
import html
import io
import json
from xml.sax.saxutils import quoteattr

import pytest

from tagloop.histories import History

QUESTIONS = [
    ("1", 'Is "vector<int>" fast?', "<p>a &lt; b,\nthen; c</p>", ("c++", "speed")),
    ("2", "Crème & brûlée", "<p>Mine\tsplit.</p>", ("dessert",)),
    ("3", "Why is it null?", "<p>No idea | at all</p>", ("null", "c#", ".net")),
]
SPELLINGS = {
    "spaces": " ".join,
    "commas": ", ".join,
    "semicolons": ";".join,
    "bars": "|".join,
    "outer bars": lambda tags: f"|{'|'.join(tags)}|",
    "angles": lambda tags: "".join(f"<{tag}>" for tag in tags),
    "squares": lambda tags: "".join(f"[{tag}]" for tag in tags),
    "python": lambda tags: repr(list(tags)),
    "numpy": lambda tags: f"[{' '.join(map(repr, tags))}]",
    "json": json.dumps,
    "github": lambda tags: repr([{"id": "LA_kw", "name": tag, "color": "fff"} for tag in tags]),
    "postgres": lambda tags: "{" + ",".join(tags) + "}",
}


def objects():
    return [{"id": int(i), "title": t, "body": b, "tags": tags} for i, t, b, tags in QUESTIONS]


def table(spell=" ".join, header=("Id", "Title", "Body", "Tags"), escape=str, **dialect):
    text = io.StringIO()
    rows = [(i, escape(t), escape(b), escape(spell(tags))) for i, t, b, tags in QUESTIONS]
    csv.writer(text, lineterminator="\n", **dialect).writerows([header, *rows])
    return text.getvalue()


def dump(spell):
    rows = [
        f'<row Id="{i}" PostTypeId="1" Title={quoteattr(t)} Body={quoteattr(b)} '
        f"Tags={quoteattr(spell(tags))} />"
        for i, t, b, tags in QUESTIONS
    ]
    answer = '<row Id="9" PostTypeId="2" ParentId="3" Body="So." />'
    return "\n".join(['<?xml version="1.0"?>', "<posts>", answer, *rows, "</posts>"])


def page(questions=QUESTIONS, **layout):
    items = [
        {"question_id": int(i), "title": html.escape(t), "body": b, "tags": tags}
        for i, t, b, tags in questions
    ]
    return json.dumps({"items": items, "has_more": False}, **layout)


def issues():
    return json.dumps(
        [
            {"id": "I_kw", "number": int(i), "title": t, "body": b}
            | {"labels": [{"id": "LA_kw", "name": tag} for tag in tags]}
            for i, t, b, tags in QUESTIONS
        ]
    )


FILES = {
    "json lines": "\n".join(json.dumps(item, ensure_ascii=False) for item in objects()),
    "json array": json.dumps(objects()),
    "indented array": json.dumps(objects(), indent=2),
    "indented objects": "\n".join(json.dumps(item, indent=2) for item in objects()),
    "api page": page(),
    "joined api pages": page(QUESTIONS[:1], indent=1) + page(QUESTIONS[1:], indent=1),
    "api page, an item a line": page()
    .replace('{"question_id', '\n{"question_id')
    .replace("}]", "}\n]"),
    "github issues": issues(),
    "old dump": dump(SPELLINGS["angles"]),
    "new dump": dump(SPELLINGS["outer bars"]),
    "tsv": table(delimiter="\t"),
    "semicolon table": "sep=;\n" + table(SPELLINGS["commas"], delimiter=";"),
    "kaggle": table(header=("id", "title", "content", "tags"), quoting=csv.QUOTE_ALL),
    "odd header": table(header=(" QUESTION ID", "title ", "BODY", "Question Tags")),
    "title above": "Question,,,\nExport of 3 rows\n\n" + table() + ",,,\n\n",
    "summary above": "Summary,Date\nAll questions,2024-01-31\n\n" + table(),
    "still escaped": table(SPELLINGS["angles"], escape=html.escape),
    "escaped text": table(escape=html.escape),
    **{f"tags by {name}": table(spell) for name, spell in SPELLINGS.items()},
}
SAVINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FILES)
def test_every_file_gives_the_same_questions(tmp_path, name, saving):
    path = tmp_path / "history"
    path.write_bytes(SAVINGS[saving](FILES[name]))
    history = History(path)
    assert [row[:4] for row in history] == QUESTIONS
    assert history.skipped.count == ("dump" in name)


@pytest.mark.parametrize(
    ("name", "questions"),
    [
        ("dump-ai/Posts.xml", 604),
        ("dump-2024-two-rows.xml", 1),
        ("data-explorer.csv", 352),
        ("data-explorer-titles.csv", 300),
        ("kaggle-train.csv", 93),
        ("kaggle-content.csv", 100),
        ("api-page.json", 30),
        ("fasttext.txt", 300),
    ],
)
def test_real_exports(shared_data, name, questions):
    rows = list(History(shared_data / "formats" / name))
    assert len({row.id for row in rows}) == len(rows) == questions
    assert not any(set(tag) & set("<>| ") for row in rows for tag in row.tags)
