"""Discourse's own ways. Discourse is a mock here."""

from functools import partial

import pytest

from support.services.connected import BREAD, HISTORY, VAGUE
from support.services.discourse import PUBLIC, STAFF
from tagloop.ledger import Change, import_stamp


@pytest.mark.parametrize("has_tag_objects", [True, False])
def test_an_authors_tags_count_and_hidden_ones_are_kept_but_not_learned(
    discourse, connect, has_tag_objects
):
    discourse.has_tag_objects, discourse.hidden_tags = has_tag_objects, ["watch-jane"]
    loop = connect(discourse).start()
    tagged, watched = discourse.open(BREAD, ["fish"]), discourse.open(BREAD, ["watch-jane"])
    loop.run()
    assert discourse.tags(tagged) == loop.learned(tagged) == {"fish"}
    assert (discourse.tags(watched), loop.learned(watched)) == ({"watch-jane", "bread"}, set())
    discourse.questions[tagged].tags = ["rice"]  # A bulk action leaves no revision.
    loop.run()
    assert loop.learned(tagged) == {"rice"}


def test_only_public_topics_are_learned_and_those_that_return_come_back(discourse, connect):
    discourse.restricted[3] = True
    discourse.lazy_categories.add(3)
    private = [
        discourse.open(VAGUE, ["jane"], **extra)
        for extra in (
            {"category_id": STAFF},
            {"category_id": 3},
            {"archetype": "private_message", "category_id": None},
            {"visible": False},
        )
    ]
    loop = connect(discourse).start()
    loop.connector.hints.extend(map(str, private))
    loop.run()
    assert not any(loop.entry(id).text for id in private)

    moved, deleted, forgotten = 1, 2, 3
    loop.ledger.apply([Change(str(forgotten), import_stamp(None, 0, 0), deleted=True)])
    discourse.questions[moved].extra["category_id"] = STAFF
    discourse.delete(deleted)
    discourse.delete(forgotten)
    loop.run()
    assert loop.entry(moved).deleted and loop.entry(deleted).deleted
    assert loop.ledger.totals().confirmed == HISTORY - 3

    discourse.questions[moved].extra["category_id"] = PUBLIC
    discourse.questions[deleted].is_deleted = discourse.questions[forgotten].is_deleted = False
    loop.run()
    assert [loop.learned(id) for id in (moved, deleted)] == [discourse.tags(1), discourse.tags(2)]
    assert loop.entry(forgotten).deleted

    loop.start(make_service=partial(discourse.service, include_restricted=True)).run()
    assert [bool(loop.learned(id)) for id in private] == [True, True, False, False]


def test_a_backlog_gets_one_write_each_at_sixty_requests_a_minute(discourse, connect):
    loop = connect(discourse).start()
    backlog = [discourse.open(BREAD) for _ in range(31)]
    refused = []

    def limit(method, path):
        if len(discourse.requests) % 61 == 0:
            refused.append((method, path))
            return 429, {"error_type": "rate_limit"}, {"Retry-After": "60"}

    discourse.intercept = limit
    loop.run()
    assert refused and all(discourse.tags(id) == {"bread"} for id in backlog)
    assert len(discourse.writes()) == 31 + sum(method == "PUT" for method, _ in refused)


def test_a_tag_that_comes_between_the_read_and_the_write_survives(discourse, connect):
    loop = connect(discourse).start()
    id = discourse.open(VAGUE, ["fish"])
    loop.run()
    loop.decide(id, "key", ["rice"])

    def race(method, _):
        if method == "PUT" and "tea" not in discourse.tags(id):
            discourse.retag(id, add=["tea"])

    discourse.intercept = race
    loop.write()
    loop.start().run()
    assert discourse.tags(id) == {"rice", "tea"}


def test_a_body_that_is_edited_without_a_bump_is_found_in_time(discourse, connect):
    loop = connect(discourse).start()
    discourse.questions[28].body = "Edited."
    loop.run()
    loop.run()
    assert loop.entry(28).question().body == "Edited."
