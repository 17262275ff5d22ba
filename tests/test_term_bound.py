import pytest

from tagloop import methods
from tagloop.questions import Question


@pytest.mark.parametrize("name", methods.LIVE_NAMES)
def test_what_one_question_adds_to_the_counts_is_bounded_and_unfolds(name):
    def added_bytes(words):
        method, body = methods.live_method(name), " ".join(f"w{n}" for n in range(words))
        counts, question = method.load_counts(None), Question("Many", body, ("a", "b", "c"))
        size = sum(array.nbytes for array in counts.fold([], [question]).values())
        counts.fold([question], [])
        assert counts.differences(method.load_counts(None)) == []
        return size

    assert added_bytes(60_000) < 1.1 * added_bytes(20_000)
