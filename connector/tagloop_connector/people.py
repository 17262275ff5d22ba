"""Telling a person's change of tags from a bot's, and what it confirms."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tagloop.tags import tag_key
from tagloop_connector.port import Post, TagChange

# Gitea and Discourse do not say which accounts are bots, and many of GitHub's are plain accounts.
_BOT_NAME = re.compile(r".*bot\]?|bot[-_.].*|.*[-_.]bot[-_.].*|renovate")


@dataclass(frozen=True)
class Accounts:
    """The operator's word on who is a bot and who is a person, which overrules all else."""

    bots: Collection[str] = ()
    people: Collection[str] = ()

    def is_person(self, change: TagChange) -> bool:
        name = change.account.lower()
        if name in map(str.lower, self.people):
            return True
        return not (change.is_bot or name in map(str.lower, self.bots) or _BOT_NAME.fullmatch(name))


class Verdict(NamedTuple):
    tags: list[str]
    at: float


def verdict(
    post: Post,
    changes: Iterable[TagChange],
    accounts: Accounts,
    is_ignored: Callable[[str], bool],
) -> Verdict | None:
    """Return the tags as a person last left them, if one of these changes confirms them.

    `changes` are oldest first, and hold at most one for each tag.
    """
    tags = {tag_key(tag): tag for tag in post.tags}
    for change in reversed(list(changes)):
        if accounts.is_person(change) and not is_ignored(change.tag):
            return Verdict(list(tags.values()), change.at)
        if accounts.is_person(change):
            continue
        if change.added:  # A bot did this after any person looked, so it is taken back.
            tags.pop(tag_key(change.tag), None)
        else:
            tags[tag_key(change.tag)] = change.tag
    return None
