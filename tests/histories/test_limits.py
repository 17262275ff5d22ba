"""A small file cannot make a reader hold much, and no row is larger than an event."""

import gzip
import json
import tracemalloc

import pytest

from tagloop.errors import InputError
from tagloop.events import MAX_EVENT_BYTES
from tagloop.histories import History
from tagloop.rules.files import read_tag_file

MEGABYTE = 1 << 20
# How each file begins, and what it then repeats for a gigabyte.
BOMBS = {
    "json line": ('{"title": "a", "tags": ["x"]}\n{"title": "', "a"),
    "json values": ('{"title": "a", "tags": ["x"]}\n{"title": [', "{},"),
    "json item": ('[{"title": "', "a"),
    "json members": ('[{"title": [', "{},"),
    "json depth": ('[{"title": ', "["),
    "json depth with long keys": ("[", '{"' + "k" * 4000 + '":'),
    "cell": ("title,tags\na,", "a"),
    "quoted cell": ('title,tags\na,"', "a" * 999 + "\n"),
    "cells": ("title,tags\na,", "ab,"),
    "fasttext": ("__label__x a\n__label__x ", "a"),
    "xml attribute": ('<posts><row Title="', "a"),
    "xml depth": ("<posts>", "<row>"),
}


def bomb(path, start, unit):
    megabyte = gzip.compress((unit * (MEGABYTE // len(unit))).encode())
    path.write_bytes(gzip.compress(start.encode()) + megabyte * 1024)
    return path


@pytest.mark.parametrize("kind", BOMBS)
@pytest.mark.slow
def test_a_packed_gigabyte_in_one_row_is_refused_early(tmp_path, kind):
    with pytest.raises(InputError, match=r"bomb: (line|item) \d: (far over the limit|nested more)"):
        list(History(bomb(tmp_path / "bomb", *BOMBS[kind])))


def test_refusing_takes_little_memory(tmp_path):
    path = bomb(tmp_path / "bomb", "TagName\n", "a")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 2: far over the limit"):
            read_tag_file(path)
        assert tracemalloc.get_traced_memory()[1] < 100 * MEGABYTE
    finally:
        tracemalloc.stop()


def test_a_row_that_is_larger_than_an_event_is_skipped(tmp_path):
    rows = [
        {"id": 1, "body": "a" * MAX_EVENT_BYTES, "tags": ["x"]},
        {"id": 2, "title": "a", "body": "é" * (MAX_EVENT_BYTES // 2), "tags": ["x"]},
        {"id": 3, "title": "a", "tags": repr(["x"] * 100_000)},
    ]
    (tmp_path / "rows").write_text(json.dumps(rows, ensure_ascii=False))
    history = History(tmp_path / "rows")
    assert [row.id for row in history] == ["1"]
    assert "over the limit of 4,194,304 bytes (item 2); tags: over the limit" in history.report()


@pytest.mark.parametrize("indent", [None, 1])
def test_a_page_may_be_larger_than_a_row(tmp_path, indent):
    items = [{"id": id, "body": "a" * MEGABYTE, "tags": ["x"]} for id in range(20)]
    (tmp_path / "page").write_text(json.dumps({"items": items, "more": False}, indent=indent))
    history = History(tmp_path / "page")
    assert len(list(history)) == 20
    assert history.report() is None
