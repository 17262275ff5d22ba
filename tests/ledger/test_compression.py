import random

import pytest

from tagloop.ledger.compression import compress_text, expand_text

ALPHABETS = ["etaoinshrdlu ", "абвгдежзиклмн ", "0123456789 ", "的一是不了人我在有他"]


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("length", [0, 30, 400, 50_000])
def test_text_in_any_script_comes_back_and_shrinks(alphabet, length):
    body = "".join(random.Random(0).choices(alphabet, k=length))
    compressed = compress_text("Title", body)
    assert expand_text(compressed) == ("Title", body)
    assert length < 400 or len(compressed) < 0.7 * len(body.encode())
