import random
import unicodedata

import pytest

from tagloop.tags import Spellings, TagSet, clean_tags, tag_key

LETTERS = "aAiIıİéÉßẞσςΣάΆᾳйЙиёеがかकिकीǰǅøØﬁ⚠\ufe0f\u0301\u0307 -*"


def random_tags(seed, count=3000):
    rng = random.Random(seed)
    return clean_tags("".join(rng.choices(LETTERS, k=rng.randint(1, 4))) for _ in range(count))


@pytest.mark.parametrize(
    "spellings",
    [
        ("I-ICE", "i-ice"),
        ("İzin", "izin", "IZIN", "İzin".lower()),
        ("Işık", "ışık", "ISIK"),
        ("café", "cafe\u0301", "CAFE"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("Tiếng Việt", "tieng viet"),
        ("ΟΔΟΣ", "οδός"),
        ("⚠\ufe0f urgent", "⚠ urgent"),
    ],
)
def test_spellings_of_one_tag_share_a_key(spellings):
    assert len(set(map(tag_key, spellings))) == 1
    assert clean_tags(spellings) == spellings[:1]


@pytest.mark.parametrize(
    "tags", [("ガス", "カス"), ("мой", "мои"), ("कि", "की", "क"), ("c", "c#", "c++"), ("=", "≠")]
)
def test_marks_that_make_another_letter_count(tags):
    assert clean_tags(tags) == tags


def test_a_key_is_its_own_key_and_that_of_the_tag_as_the_first_release_stored_it():
    for tag in random_tags(1):
        key = tag_key(tag)
        assert key
        assert tag_key(key) == key == tag_key(unicodedata.normalize("NFC", tag.lower())), tag


def test_many_wildcards_do_not_backtrack():
    assert "a" * 200 not in TagSet(["*a" * 60 + "*b"])


def test_the_tally_is_the_same_however_it_came_about():
    rng, tags = random.Random(2), ["Bug", "bug", "BUG", "café", "Cafe", "ui"]
    kept, gone = ([clean_tags(rng.sample(tags, 2)) for _ in range(40)] for _ in range(2))
    spellings = Spellings.of([*gone, *kept])
    spellings.fold(gone, ())
    assert vars(spellings) == vars(Spellings.of(reversed(kept)))
    spellings.fold(kept, ())
    assert vars(spellings) == vars(Spellings())
