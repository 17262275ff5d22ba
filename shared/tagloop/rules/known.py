"""A site's tags as they stand under its rules."""

from collections import Counter
from collections.abc import Mapping

from tagloop.rules.rules import EXACTLY_ONE, Rules
from tagloop.tags import Spellings, tag_key
from tagloop.tags.spellings import Tally
from tagloop.tags.uses import TagUses


class KnownTags:
    """Works each thing out when it is first needed. Change the spellings only through `follow`."""

    def __init__(self, spellings: Spellings, rules: Rules) -> None:
        self.spellings = spellings
        self.rules = rules
        self._groups: dict[str, frozenset[str]] = {}
        self._spelling: dict[str, str] | None = None
        self._standing: _Standing | None = None

    def follow(self, change: Tally) -> None:
        """Add to the tally of tags, at a cost that follows the size of the change."""
        self.spellings.apply(change)
        for tag, (more_uses, _) in change.items():
            if self._spelling is not None:
                self._respell(self._spelling, tag_key(tag))
            if self._standing:
                self._standing.add(self.rules.end_of(tag), more_uses)

    @property
    def spelling(self) -> Mapping[str, str]:
        """The site's spelling of each key, where that is not the key itself."""
        if self._spelling is None:
            named, settled = self.rules.spellings
            spelling = dict(self.spellings.preferred)
            for key in named | settled:
                self._respell(spelling, key)
            self._spelling = spelling
        return self._spelling

    def spell(self, tag: str) -> str:
        """The site's spelling of a tag. One that the site does not know stays as it is."""
        key = tag_key(tag)
        return self.spelling.get(key, key if key in self.spellings.uses else tag)

    @property
    def uses(self) -> Mapping[str, int]:
        """The key of every used or declared tag, after merges, with its uses; commonest first."""
        return self._stand().uses

    @property
    def suggestible(self) -> Mapping[str, int]:
        """Those of `uses` that are neither blocked nor ignored."""
        return self._stand().suggestible

    @property
    def required(self) -> Mapping[str, Mapping[str, int]]:
        """For each exactly-one group, those of `suggestible` that are its members."""
        return self._stand().required

    def members(self, pattern: str) -> frozenset[str]:
        """The keys of one of `required`. It stays the same object while they stay the same."""
        return self._stand().required[pattern].key_set

    def groups_of(self, key: str) -> frozenset[str]:
        if key not in self._groups:
            self._groups[key] = self.rules.groups_of(key)
        return self._groups[key]

    def _respell(self, spelling: dict[str, str], key: str) -> None:
        """A rename counts most, then the confirmed questions, and then other rules."""
        named, settled = self.rules.spellings
        unvoted = None if self.spellings.has_votes(key) else named.get(key)
        if best := settled.get(key) or unvoted or self.spellings.preferred.get(key):
            spelling[key] = best
        else:
            spelling.pop(key, None)

    def _stand(self) -> _Standing:
        if self._standing is None:
            self._standing = _Standing(self.spellings.uses, self.rules)
        return self._standing


class _Standing:
    """The merged tags' uses, and the parts of them that rules pick out."""

    def __init__(self, unmerged: Mapping[str, int], rules: Rules) -> None:
        self._rules = rules
        self._declared = frozenset(map(rules.end_of, rules.declared))
        uses = Counter(dict.fromkeys(self._declared, 0))
        for key, count in unmerged.items():
            uses[rules.end_of(key)] += count
        suggestible = {key: count for key, count in uses.items() if not rules.hides(key)}
        members: dict[str, dict[str, int]] = {
            pattern: {} for pattern in rules.group_tags if rules.groups[pattern] == EXACTLY_ONE
        }
        for key, count in suggestible.items() if members else ():
            for pattern in members.keys() & rules.groups_of(key):
                members[pattern][key] = count
        self.uses, self.suggestible = TagUses(uses), TagUses(suggestible)
        self.required = {pattern: TagUses(own) for pattern, own in members.items()}

    def add(self, key: str, more_uses: int) -> None:
        total = self.uses.get(key, 0) + more_uses
        uses = total if total or key in self._declared else None
        self.uses.put(key, uses)
        if not self._rules.hides(key):
            self.suggestible.put(key, uses)
            for pattern in self.required.keys() & self._rules.groups_of(key):
                self.required[pattern].put(key, uses)
