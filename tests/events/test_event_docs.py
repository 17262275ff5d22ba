import re
from pathlib import Path

from tagloop.events import decode_confirmation, decode_question

PAGE = (Path(__file__).parents[2] / "docs" / "events.md").read_text()


def examples(kind):
    (block,) = re.findall(f"```json {kind}\n(.*?)```", PAGE, re.DOTALL)
    return [line.encode() for line in block.splitlines()]


def test_the_documented_events_decode():
    assert [decode_question(raw, 0).id for raw in examples("question")] == ["42"]
    confirmations = [decode_confirmation(raw, 0) for raw in examples("confirmation")]
    assert [each.tags for each in confirmations] == [("bread", "yeast"), (), (), ("bread",)]
