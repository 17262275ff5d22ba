"""A site's tags as they stand under its rules."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from tagloop.rules.rules import EXACTLY_ONE, Rules
from tagloop.tags import Spellings, tag_key


class KnownTags:
    """Works each thing out when it is first needed, so make another after a change."""

    def __init__(self, spellings: Spellings, rules: Rules) -> None:
        self.spellings = spellings
        self.rules = rules
        self._groups: dict[str, frozenset[str]] = {}

    @cached_property
    def spelling(self) -> Mapping[str, str]:
        """The site's spelling of each key, where that is not the key itself.

        A rename to another spelling counts most, then the confirmed questions, then other rules.
        """
        named, settled = self.rules.spellings
        if not named and not settled:
            return self.spellings.preferred
        unvoted = {key: tag for key, tag in named.items() if not self.spellings.has_votes(key)}
        return self.spellings.preferred | unvoted | settled

    def spell(self, tag: str) -> str:
        """The site's spelling of a tag. One that the site does not know stays as it is."""
        key = tag_key(tag)
        return self.spelling.get(key, key if key in self.spellings.uses else tag)

    @cached_property
    def uses(self) -> dict[str, int]:
        """The key of every used or declared tag, after merges, with its uses; commonest first."""
        end_of = self.rules.end_of
        uses = Counter(dict.fromkeys(map(end_of, self.rules.declared), 0))
        for key, count in self.spellings.uses.items():
            uses[end_of(key)] += count
        return dict(sorted(uses.items(), key=lambda item: (-item[1], item[0])))

    @cached_property
    def suggestible(self) -> dict[str, int]:
        """Those of `uses` that are neither blocked nor ignored."""
        blocked, ignored = self.rules.blocked_tags, self.rules.ignored_tags
        return {k: n for k, n in self.uses.items() if k not in blocked and k not in ignored}

    @cached_property
    def required(self) -> dict[str, list[str]]:
        """For each exactly-one group, the keys of its suggestible members, commonest first."""
        return {
            pattern: [key for key in self.suggestible if key in tags]
            for pattern, tags in self.rules.group_tags.items()
            if self.rules.groups[pattern] == EXACTLY_ONE
        }

    def groups_of(self, key: str) -> frozenset[str]:
        if key not in self._groups:
            self._groups[key] = self.rules.groups_of(key)
        return self._groups[key]
