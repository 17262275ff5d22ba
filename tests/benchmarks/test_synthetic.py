from collections import Counter
from statistics import mean, median

import pytest

from benchmarks.speed.synthetic import Synthetic


@pytest.fixture(scope="module")
def synthetic():
    return Synthetic()


def test_a_seed_gives_the_same_questions(synthetic):
    first = list(synthetic.questions(50, seed=1))
    assert first == list(synthetic.questions(2500, seed=1))[:50]
    other = list(synthetic.questions(50, seed=2))
    assert not {row["body"] for row in first} & {row["body"] for row in other}


def test_lengths_words_and_tags_are_long_tailed(synthetic):
    questions = list(synthetic.questions(4000, seed=1))
    assert len({row["id"] for row in questions}) == 4000
    lengths = [len(row["body"]) for row in questions]
    assert 1000 < median(lengths) < mean(lengths) < 2200 < max(lengths) / 5
    assert 40 < mean(len(row["title"]) for row in questions) < 80
    assert {len(row["tags"]) for row in questions} == {1, 2, 3, 4, 5}
    for items in (lambda row: set(row["body"].split()), lambda row: row["tags"]):
        counts = Counter(item for row in questions for item in items(row))
        assert median(counts.values()) == 1
        assert max(counts.values()) > 200


def test_tags_follow_a_file_of_frequencies(tmp_path):
    path = tmp_path / "Tags.csv"
    path.write_text('Id,TagName,Count\n"1","c#","990"\n"2","awk","10"\n')
    tags = Counter(row["tags"][0] for row in Synthetic(path).questions(2000, seed=1))
    assert tags.keys() == {"c#", "awk"}
    assert 5 < tags["awk"] < 50
