"""The counts and the postings, beside a plain recount."""

import random
import re
from collections import Counter

import numpy as np
import orjson
import pytest

from support.golden import varied_questions
from support.reference import decode_postings
from tagloop.methods import live_method
from tagloop.methods.default.index import count_table, postings
from tagloop.methods.default.index.counts import TermCounts
from tagloop.methods.default.index.postings import BEST, MAX_POSTINGS
from tagloop.methods.default.index.tag_names import tag_keys
from tagloop.methods.default.schema import DOC_FREQ, LENGTH, START, TITLE_FREQ
from tagloop.questions import Question
from tagloop.text.keys import FIRST_MARK
from tagloop.text.terms import distinct_terms
from tagloop.text.words import word_keys


def recount(history):
    """(term, tag) -> questions, and the same for titles. A tag of None stands for any."""
    counts, title_counts = Counter(), Counter()
    for question in history:
        keys, titled, _ = distinct_terms(word_keys([question], "english"))
        uses = list(zip(keys.tolist(), titled, strict=True))
        for key, in_title in uses + [(key, False) for key in tag_keys(question.tags).tolist()]:
            for tag in (None, *question.tags):
                counts[key, tag] += 1
                title_counts[key, tag] += int(in_title)
    return counts, +title_counts


def served_rows(arrays):
    cells = decode_postings(arrays["cells"])
    for row in arrays["rows"].tolist():
        yield row[DOC_FREQ], row[TITLE_FREQ], cells[row[START] : row[START] + row[LENGTH]]


def packed_rows(arrays):
    numbers = iter(
        sum((byte & 127) << 7 * place for place, byte in enumerate(varint))
        for varint in re.findall(rb"[\x80-\xff]*[\0-\x7f]", arrays["packed"].tobytes())
    )
    for length in numbers:
        doc_freq, title_freq, tag, cells = next(numbers), next(numbers), -1, []
        for _ in range(length):
            skipped, flags = divmod(next(numbers), 4)
            tag += 1 + skipped
            count = next(numbers) if flags & 2 else 1
            cells.append((tag, count, next(numbers) if flags == 3 else flags & 1))
        yield doc_freq, title_freq, cells


def read(arrays, names=None):
    rows = (packed_rows if "packed" in arrays else served_rows)(arrays)
    listed = orjson.loads(arrays["names"].tobytes())
    names = names or dict(zip(arrays["tags"].tolist(), listed, strict=True))
    counts, title_counts = Counter(), Counter()
    for key, (doc_freq, title_freq, cells) in zip(arrays["keys"].tolist(), rows, strict=True):
        counts[key, None], title_counts[key, None] = doc_freq, title_freq
        for tag, count, titles, *_ in cells:
            counts[key, names[tag]], title_counts[key, names[tag]] = count, titles
    return counts, +title_counts


def crowded_questions(count, seed):
    generator = random.Random(seed)
    tags = [f"tag{number}" for number in range(60)]

    def text(length):
        return " ".join(f"w{int(generator.paretovariate(0.6))}" for _ in range(length))

    return [
        Question(text(3), text(8), tuple({*generator.choices(tags, range(60, 0, -1), k=2)}))
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_folds_and_unfolds_leave_the_counts_of_what_remains(seed):
    generator = random.Random(seed)
    counts, history = TermCounts("english"), []
    for turn in range(25):
        generator.shuffle(history)
        gone = generator.randint(0, len(history) // 2)
        added = crowded_questions(generator.randint(0, 40), 100 * seed + turn)
        counts.fold(history[:gone], added)
        history = history[gone:] + added
        if turn % 8 == 0:
            assert list(map(dict, read(counts.dump()))) == list(map(dict, recount(history)))


@pytest.mark.parametrize("seed", range(3))
def test_counts_that_are_often_packed_serve_what_unpacked_ones_do(monkeypatch, seed):
    def serve_through_changes():
        generator, counts, history = random.Random(seed), TermCounts("english"), []
        for turn in range(12):
            generator.shuffle(history)
            gone = history[: generator.randint(0, len(history) // 3)]
            # These move words between title and body, or change tags, and so cancel in part.
            edited = [Question(each.body, each.title, each.tags) for each in gone[::3]]
            edited += [Question(each.title, each.body, (f"new{turn}",)) for each in gone[1::3]]
            added = edited + crowded_questions(generator.randint(0, 150), 100 * seed + turn)
            history = history[len(gone) :] + added
            for served in (counts.serve_delta(counts.fold(gone, added)), counts.serve()):
                yield *map(dict, read(served, counts.names)), served["name_counts"].tolist()
        assert read(counts.dump()) == recount(history)

    unpacked = list(serve_through_changes())
    for limit, value in (("_MIN_CHANGED_CELLS", 3000), ("_PART_ROWS", 300), ("_PART_CELLS", 700)):
        monkeypatch.setattr(count_table, limit, value)
    assert list(serve_through_changes()) == unpacked


def test_many_tags_and_large_counts_are_packed_exactly():
    history = [Question("rye", "", (f"tag{number}",)) for number in range(9000)]
    history += [Question("rye bread", "", ("tag8999", "tag3", "tag4100"))] * 17_000
    counts = TermCounts("english")
    counts.fold((), history)
    exact, titles = read(TermCounts("english", counts.dump()).dump())
    rye = word_keys([Question("rye")], "english").keys[0]
    assert (exact[rye, None], titles[rye, None]) == (26_000, 26_000)
    assert [exact[rye, f"tag{number}"] for number in (3, 4, 4100, 8999)] == [
        17_001,
        1,
        17_001,
        17_001,
    ]


def test_postings_are_each_terms_best_cells():
    history = crowded_questions(3000, 0)
    counts = TermCounts("english")
    counts.fold((), history)
    (exact, _), (served, _) = recount(history), read(counts.serve())
    sizes = counts.tag_counts()
    crowded = 0
    for key in {key for key, _ in exact if key >= FIRST_MARK}:
        lifts = {
            tag: exact[key, tag] / exact[key, None] / (size / len(history))
            for tag, size in sizes.items()
            if exact[key, tag]
        }
        kept = {tag for tag in lifts if served[key, tag]}
        assert all(served[key, tag] == pytest.approx(exact[key, tag], rel=0.004) for tag in kept)
        if len(lifts) <= BEST:
            assert kept == set(lifts)
            continue
        crowded += 1
        merits = {tag: exact[key, tag] * np.log(lift) for tag, lift in lifts.items() if lift > 1.2}
        cut = [*sorted(merits.values(), reverse=True), *[0] * BEST][BEST - 1]
        assert {tag for tag, merit in merits.items() if merit > cut + 1e-6} <= kept
        assert all(merits[tag] >= cut - 1e-6 or sizes[tag] <= 20 for tag in kept)
        assert len(kept) <= MAX_POSTINGS
    assert crowded > 20


def test_the_order_of_folding_changes_no_answer():
    history, method = varied_questions(400, 0) + crowded_questions(1500, 0), live_method()
    answers = []
    for questions in (history, history[::-1]):
        counts = method.load_counts(None)
        counts.fold((), questions)
        answers.append(method.load_model(counts.serve()).predict(history[::5], 5).predictions())
    assert answers[0] == answers[1]


def test_a_large_site_serves_fewer_rare_terms_but_counts_them_all(monkeypatch):
    monkeypatch.setattr(postings, "_MAX_SERVED_CELLS", 9000)
    history = crowded_questions(1000, 0)
    counts = TermCounts("english")
    counts.fold((), history)
    served = counts.serve()
    assert 1000 < len(served["cells"]) < 9000
    assert len(served["keys"]) < len(counts.dump()["keys"])
    assert read(counts.dump()) == recount(history)
