import random
import re
import unicodedata
from collections import Counter

import numba
import numpy as np
import pytest

from tagloop.errors import InputError
from tagloop.kernels import bounds_of, inline
from tagloop.kernels.key_index import KeyIndex
from tagloop.questions import Question
from tagloop.text import normalize as normalize_module
from tagloop.text import stems as stems_module
from tagloop.text.keys import FIRST_MARK, FIRST_WORD
from tagloop.text.terms import MAX_COUNTED, distinct_terms, terms_buffer, terms_of
from tagloop.text.words import Words, word_keys, words


def stem_keys(questions):
    keys = word_keys(questions, "english").keys
    return keys[keys >= FIRST_WORD].tolist()


def body_words(body, language=None):
    return " ".join(words([Question("", body)], language)[0][1])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>Some <b>bold</b><br/>text</p>", "some bold text"),
        ('<A HREF="http://example.org/a>b" rel=nofollow>link</A>', "link"),
        ("see [the manual](https://example.org/manual) first", "see the manual first"),
        ("before <!-- fill in this template --> after", "before after"),
        ("a vector<int> of List<String>", "a vector int of list string"),
        ("if a < b and c > d", "if a b and c d"),
        ("if a <b and c> d", "if a b and c d"),
        ("an unclosed <p class=x swallows nothing", "an unclosed p class x swallows nothing"),
        ("an unclosed <!-- comment", "an unclosed comment"),
        ("use `<div>` or <div>this</div>", "use div or this"),
        ("```html\n<p>\n```\n<p>after</p>", "html p after"),
        ("<p>a ` tick</p><p>and ` another</p>", "a tick and another"),
        ("<code>&lt;div&gt; &#60;p&#x3e;</code>", "div p"),
        ("C++17, C#, F# and page#anchor, a+b", "c++ 17 c# f# and page anchor a b"),
        (".NET or Node.js, mod_rewrite", "net or node js mod rewrite"),
        ("東京タワー 猫 PyTorch模型", "東京 京タ タワ ワー 猫 pytorch 模型"),
        ("हिन्दी भाषा, 한국어 질문 😀", "हिन्दी भाषा 한 한국 국어 질 질문"),
        ("half \ud800pair\x00here", "half pair here"),
    ],
)
def test_words_of_a_body(body, expected):
    assert body_words(body) == expected


def test_a_title_has_no_markup():
    assert words([Question("Centre a <div> in <p>")], None)[0][0] == [
        "centre",
        "a",
        "div",
        "in",
        "p",
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        ("café", "cafe", "CAFÉ", "cafe\u0301", "caf&eacute;", "caf&#233;", "caf&#xE9;"),
        ('don\'t say "no"', "don’t say “no”", "don&#39;t say &quot;no&quot;", "don&rsquo;t say no"),
        ("ice cream", "ice\xa0cream", "ice&nbsp;cream", "ice\u200bcream", "ｉｃｅ　ｃｒｅａｍ"),
        ("database", "data\xadbase", "\ufeffDATABASE", "Database™"),
        ("вопрос ещё", "ВОПРОС ЕЩЕ"),
        ("ışık izin", "Işık İzin", "ISIK IZIN"),
        ("contraseña łódź việt", "contrasena lodz viet"),
        ("كَتَبَ", "كتب"),
        ("καφές προϊόν", "ΚΑΦΕΣ ΠΡΟΪΟΝ", "Καφές Προϊόν"),
        ("istanbul straße", "İSTANBUL STRASSE"),
        ("c++17 c#", "C++17 C#", "c&#43;&#43;17 c&#35;", "c++ 17 c#"),
        ("salt & pepper", "salt &amp; pepper", "salt &AMP; pepper"),
    ],
)
def test_equivalent_spellings_give_the_same_keys(spellings):
    keys = [word_keys([Question(text, text)], "english").keys.tolist() for text in spellings]
    assert keys[0] and all(other == keys[0] for other in keys)


@pytest.mark.parametrize("spellings", [("мой", "мои"), ("かき", "がき"), ("कम", "काम")])
def test_marks_that_make_another_letter_count(spellings):
    assert len({body_words(text) for text in spellings}) == 2


def structure(title, body):
    keys, bounds = word_keys([Question(title, body)], "english")
    kinds = "".join("w" if key >= FIRST_WORD else "?" if key >= FIRST_MARK else "/" for key in keys)
    return kinds[: bounds[1]], kinds[bounds[1] :]


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("Why not?", "a != b?\r\n\r\nc", ("ww?", "ww?/w/")),
        ("x", "<p>a <b>b</b></p><ul><li>c<br>d</li></ul>", ("w", "ww/w/w/")),
        ("???", "", ("", "")),
        ("", "\nWhy not?\nMore here", ("ww?", "ww/")),
        ("", "word " * 102, ("w" * 100, "ww/")),
    ],
)
def test_marks_and_lines_follow_their_words(title, body, expected):
    assert structure(title, body) == expected


def test_a_line_has_one_key_wherever_it_stands():
    bodies = ["- [ ] Some line", "Other\nsome LINE\n", "<p>Other</p><li>some line</li>"]
    assert (
        len({word_keys([Question(body[:3] + "x", body)], "none").keys[-1] for body in bodies}) == 1
    )


def test_one_question_has_a_bounded_number_of_counted_terms():
    body = " ".join(f"w{number}" for number in range(3 * MAX_COUNTED))
    keys, in_title, _ = distinct_terms(word_keys([Question("A title", body)], "none"))
    assert (len(keys), in_title.sum()) == (MAX_COUNTED, 5)


def test_the_stemmer_follows_the_language():
    assert body_words("baking bakes", "english") == "bake bake"
    assert body_words("вопросы вопросов", "russian") == "вопрос вопрос"
    assert body_words("baking", "none") == "baking"
    with pytest.raises(InputError, match="unknown language 'klingon'"):
        body_words("x", "klingon")


def random_text(generator):
    pieces = ["bake", "Baking", "x1", "7", "Écran", "слово", " ", " ", ", ", "-", "\n", "—"]
    return "".join(generator.choices(pieces, k=generator.randint(0, 30)))


@pytest.mark.parametrize("seed", range(3))
def test_plain_words_match_a_regular_expression(seed):
    generator = random.Random(seed)
    for text in (random_text(generator) for _ in range(200)):
        expected = re.findall(r"\w+", text.casefold().replace("é", "e"))
        assert body_words(text).split() == expected


def test_keys_are_equal_exactly_when_stems_are_also_when_the_memory_of_stems_restarts(monkeypatch):
    monkeypatch.setattr(stems_module, "_MAX_REMEMBERED", 20)
    generator = random.Random(0)
    pairs = set()
    for _ in range(50):
        batch = [Question(random_text(generator), random_text(generator)) for _ in range(5)]
        stems = [stem for title, body in words(batch, "english") for stem in title + body]
        pairs |= set(zip(stems, stem_keys(batch), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) > 100


def test_an_interrupt_leaves_no_word_without_its_stem(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    question = Question("quibbling quibbles zorblax")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stems_module.Stems, "spellings", interrupt)
        word_keys([question], "porter")
    first, second, third = word_keys([question], "porter").keys
    assert first == second != third


@inline
def count_terms(found, question, room):
    terms = terms_of(found, question, room)
    return len(terms.keys), terms.first_pair, terms.first_of_body


@numba.njit
def uses_of_terms(found, question):
    room = terms_buffer(found)
    count, first_pair, first_of_body = count_terms(found, question, room)
    return [
        (room.in_title[term], room.in_body[term], first_pair <= term < first_of_body)
        for term in range(count)
    ]


def test_terms_match_counters():
    generator = random.Random(1)
    batch = [Question(f"x {random_text(generator)}", random_text(generator)) for _ in range(100)]
    keys, bounds = word_keys(batch, "english")
    found = Words(keys[keys >= FIRST_WORD], bounds_of(keys >= FIRST_WORD)[bounds])
    keys, in_title, bounds = distinct_terms(found)
    for index, (title, body) in enumerate(words(batch, "english")):
        pairs = Counter(zip(["^", *title], [*title, "$"], strict=True)) if title else {}
        expected = [(title.count(word), body.count(word), 0) for word in {*title, *body}]
        expected += [(count, 0, 1) for count in pairs.values()]
        assert sorted(uses_of_terms(found, index)) == sorted(expected)
        span = slice(*bounds[index : index + 2])
        assert len(set(keys[span])) == len(keys[span]) == len(expected)
        assert in_title[span].sum() == len({*title, *pairs})


def test_words_are_the_same_wherever_a_window_of_the_scanner_ends():
    text = "<p>Use C++17, c# or page#top &amp; naïve `a<b>` [x](http://y.z) " + "long" * 40 + " end"
    expected = body_words(text)
    assert expected.startswith("use c++ 17 c# or page top naive a x long")
    for blanks in range(130):
        for at in (3, 24, 43):
            assert body_words(text[:at] + " " * blanks + text[at:]) == expected


def test_long_words_that_differ_in_one_letter_have_other_keys():
    spellings = [f"{'x' * at}y{'x' * (size - at)}" for size in range(40) for at in range(size + 1)]
    keys = word_keys([Question(" ".join(spellings), " ".join(spellings).upper())], "none").keys[:-1]
    assert len(set(keys)) == len(spellings)
    assert (keys[: len(spellings)] == keys[len(spellings) :]).all()


def test_folding_a_few_characters_alone_equals_folding_the_text(monkeypatch):
    generator = random.Random(0)
    odd = [chr(code) for code in range(0x80, 0x20000) if unicodedata.category(chr(code)) != "Cn"]
    changing = [each for each in odd if unicodedata.normalize("NFKD", each).casefold() != each]
    joining = [each for each in odd if unicodedata.combining(each)] + [*"ㄱㅏ가ᅡᆨ\xad\u200dαIi="]
    pools = [odd, [each for each in changing if not "가" <= each <= "힣"], joining, "aeiAE "]
    texts = [
        "".join(generator.choice(generator.choice(pools)) for _ in range(4)) for _ in range(30_000)
    ]
    alone = [normalize_module.normalize(text).lower() for text in texts]
    monkeypatch.setattr(normalize_module, "_FEW_BYTES", -1)
    assert alone == [normalize_module.normalize(text).lower() for text in texts]


def test_a_key_index_numbers_keys_like_a_dictionary():
    generator = np.random.default_rng(0)
    pool = generator.integers(0, 2**64, 3000, np.uint64)
    index, expected = KeyIndex(), {}
    for size in (0, 1, 2, 50, 2000, 3):
        keys = generator.choice(pool, size)
        rows = [expected.setdefault(key, len(expected)) for key in keys.tolist()]
        assert index.add(keys).tolist() == rows
        assert index.find(pool).tolist() == [expected.get(key, -1) for key in pool.tolist()]


@pytest.mark.parametrize(
    ("piece", "words_in_piece"),
    [
        ("<", 0),
        ("<a ", 1),
        ('<a b="', 2),
        ("<!--", 0),
        ("`", 0),
        ("` ", 0),
        ("``x`", 1),
        ("&", 0),
        ("&#1", 1),
        ("\u0301\u0316", 0),
    ],
)
def test_a_megabyte_of_openers_ends(piece, words_in_piece):
    """Looking ahead from each opener to the end would take hours."""
    repeats = 1_000_000 // len(piece)
    assert len(stem_keys([Question("", piece * repeats)])) == words_in_piece * repeats
