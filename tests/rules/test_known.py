import random

import pytest

from tagloop import Tagger
from tagloop.methods.default.index.serving import ServingIndex
from tagloop.rules import AT_MOST_ONE, EXACTLY_ONE, Rules
from tagloop.rules.known import KnownTags
from tagloop.tags import Spellings, TagSet
from tagloop.tags.spellings import tally_of

TAGS = [f"{family}-{number}" for family in "abcABC" for number in range(4)]
RULES = (
    Rules()
    .block("*-3")
    .ignore("c-0")
    .declare("A-1", "B-9")
    .add_synonyms({"a-0": "B-0", "c-1": "C-1"})
    .group("a-*", EXACTLY_ONE)
    .group("*-2", EXACTLY_ONE)
    .group("b-*", AT_MOST_ONE)
)


def standing(known):
    in_order = (known.uses, known.suggestible, *known.required.values())
    members = list(map(known.members, known.required))
    return dict(known.spelling), [list(each.items()) for each in in_order], members


@pytest.mark.parametrize("rules", [Rules(), RULES])
def test_following_changes_ends_where_starting_afresh_does(rules):
    generator, held = random.Random(0), []
    known = KnownTags(Spellings(), rules)
    for _ in range(300):
        generator.shuffle(held)
        cut = generator.randint(0, 3)
        added = [(generator.sample(TAGS, 2), generator.random() < 0.8) for _ in range(cut or 2)]
        added = added[: generator.randint(0, 3)]
        known.follow(tally_of(held[:cut], added))
        held = held[cut:] + added
        fresh = Spellings()
        fresh.apply(tally_of((), held))
        assert standing(known) == standing(KnownTags(fresh, rules))


@pytest.fixture
def tagger():
    rows = [{"title": f"word{n} thing", "tags": [f"a-{n}", f"b-{n}"]} for n in range(300)]
    tagger = Tagger.train(rows, rules=RULES)
    tagger.suggest("word7", exclude=["b-1*"])
    return tagger


def test_a_fold_matches_only_its_own_tags_against_the_rules(tagger, monkeypatch):
    matched, contains = set(), TagSet.__contains__
    monkeypatch.setattr(TagSet, "__contains__", lambda s, key: matched.add(key) or contains(s, key))
    tagger.learn([{"title": "kimchi", "tags": ["a-new"]}])
    assert "a-new" in tagger.suggest("kimchi")[0].tags
    assert len(matched) < 60  # of 600: those, and the question's candidates


def test_groups_are_prepared_once_between_folds(tagger, monkeypatch):
    monkeypatch.setattr(ServingIndex, "favouring", None)
    monkeypatch.setattr(Rules, "matching", None)
    assert "a-8" in tagger.suggest("word8", exclude=["b-1*"])[0].tags
