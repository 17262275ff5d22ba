"""What holds for every service: for a real Gitea, and for mocks of GitHub and Discourse."""

import logging

import pytest

from support.services.connected import BREAD, HISTORY, TEA, VAGUE
from support.services.mock import BOT


class Killed(BaseException):
    """Like `kill -9`, this leaves only what has been committed."""


def test_it_learns_the_history_tags_open_questions_once_and_learns_from_people(
    site, connect, caplog
):
    caplog.set_level(logging.INFO)
    old, closed = site.open(BREAD), site.open(BREAD)
    site.close(closed)
    loop = connect(site).start(apply=False)
    assert loop.ledger.totals().confirmed >= HISTORY
    loop.run()
    assert site.tags(old) == set()
    assert f"/{old}: would add bread" in caplog.text

    loop.start(apply=True)
    new, vague = site.open(TEA), site.open(VAGUE)
    site.edit(closed, f"{BREAD} again")
    loop.run()
    assert [site.tags(id) for id in (old, new, vague, closed)] == [{"bread"}, {"tea"}, set(), set()]
    assert loop.entry(new).question().url.startswith(site.url)
    assert loop.shown(new) == ("tea",)

    # Neither its own tags nor a bot's confirm, and an edit gets no further tags.
    site.edit(new, BREAD)
    site.retag(old, BOT, add=["P-critical"])
    loop.run()
    assert (loop.learned(old), loop.learned(new), site.tags(new)) == (set(), set(), {"tea"})
    assert loop.entry(new).question().title == BREAD
    assert set(loop.shown(old)) == {"bread", "P-critical"}

    site.retag(new, add=["I-ICE"], remove=["tea"])
    site.retag(new, BOT, add=["P-critical"])
    site.retag(old, remove=["bread", "P-critical"])
    site.edit(old, f"{BREAD} once more")
    site.delete(vague)
    loop.start().run()
    assert (loop.learned(new), loop.learned(old), site.tags(old)) == ({"I-ICE"}, set(), set())
    assert loop.entry(vague).deleted and loop.shown(vague) is None


def test_a_decision_touches_only_what_was_shown_and_its_undo_restores_it(site, connect):
    loop = connect(site).start()
    id = site.open(VAGUE)
    site.retag(id, BOT, add=["a/b?c#d", "needs-triage"])
    loop.run()
    site.retag(id, BOT, add=["P-critical", "fish"])  # The moderator sees neither.
    chosen = ["i-ice", "fish", "invented"]
    loop.decide(id, "first", chosen)
    loop.decide(id, "first", chosen)
    loop.write()
    assert site.tags(id) == {"I-ICE", "fish", "P-critical"}

    loop.decide(id, "second", [], undoes="first")
    loop.start().run()
    assert site.tags(id) == {"a/b?c#d", "needs-triage", "fish", "P-critical"}
    assert site.count_changes(id) == 10
    assert loop.learned(id) == set()


@pytest.mark.parametrize("arrives", [False, True])
@pytest.mark.slow
def test_a_write_that_a_kill_cuts_short_is_made_once_and_never_put_back(site, connect, arrives):
    loop = connect(site).start()
    loop.run()

    def killed_while_writing():
        id, write = site.open(BREAD), loop.service.write

        def die(post, edit):
            if arrives:
                write(post, edit)
            raise Killed

        loop.service.write = die
        with pytest.raises(Killed):
            loop.run()
        return id

    id = killed_while_writing()
    loop.start().run()
    assert (site.tags(id), site.count_changes(id), loop.learned(id)) == ({"bread"}, 1, set())

    id = killed_while_writing()
    site.retag(id, add=["bread", "fish"])
    site.retag(id, remove=["bread"])
    loop.start().run()
    assert site.tags(id) == loop.learned(id) == {"fish"}


def test_opening_labels_and_ignored_ones_neither_confirm_nor_stop_labelling(tracker, connect):
    loop = connect(tracker)
    loop.change_rules(lambda rules: rules.ignore("P-*"))
    loop.start()
    id, taken_off = tracker.open(BREAD, ["needs-triage"]), tracker.open(BREAD, ["bread"])
    tracker.retag(id, add=["P-critical"])
    tracker.retag(taken_off, BOT, remove=["bread"])
    loop.run()
    assert tracker.tags(id) == {"needs-triage", "P-critical", "bread"}
    assert loop.learned(id) == tracker.tags(taken_off) == set()
    tracker.retag(id, remove=["needs-triage"])
    loop.run()
    assert loop.learned(id) == {"P-critical", "bread"}
