from contextlib import closing

from support.console import lessons
from support.stepped import SteppedLoop
from tagloop.ledger.quality import Scoreboard


def test_live_quality_scores_the_tags_that_a_question_has_now(store, tmp_path):
    with closing(SteppedLoop(store, tmp_path)) as loop:
        loop.confirm(*lessons("default"))
        loop.fold()
        loop.ask({"id": 1, "title": "Boil an egg with a runny yolk"})
        (prediction,) = loop.read("predictions")

        def quality_after(tags):
            loop.confirm({"id": 1, "tags": tags})
            quality = loop.status()["quality"]
            Scoreboard(store, "default").compact()
            assert loop.status()["quality"] == quality
            return quality["scored"], quality["f1"], quality["curve"][0]["f1"]

        assert quality_after(prediction["tags"]) == (1, 1.0, 1.0)
        assert quality_after([])[:2] == (0, None)
        assert quality_after(["knives"]) == (1, 0.0, 0.0)
        assert quality_after(prediction["tags"]) == (1, 1.0, 1.0)
