"""A site's tag rules as a value."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import msgspec

from tagloop.errors import InputError
from tagloop.events import check_tag
from tagloop.questions import Tagged, with_tags
from tagloop.rules.synonyms import chain_ends, check_no_cycle
from tagloop.tags import TagSet, is_pattern, tag_key
from tagloop.tags.patterns import escaped, unescaped

MAX_RULES = 200_000  # three times Stack Overflow's tags and synonyms
MAX_PATTERNS = 1000
MAX_GROUPS = 100
MAX_DESCRIPTION = 1000  # characters

type GroupKind = Literal["exactly-one", "at-most-one"]
EXACTLY_ONE: GroupKind = "exactly-one"
AT_MOST_ONE: GroupKind = "at-most-one"
GROUP_KINDS = (EXACTLY_ONE, AT_MOST_ONE)


@dataclass(frozen=True)
class Rules:
    """Every edit checks its tags, and returns new rules. Tags are kept as they were typed.

    A rule that matches any name of a merged tag holds for that tag.

    >>> rules = Rules().add_synonym("js", "JavaScript").ignore("needs-*").block("JS")
    >>> rules.canonical(["JS", "CSS", "javascript", "needs-triage"])
    ('javascript', 'css')
    >>> rules.is_blocked("javascript")
    True
    """

    blocked: frozenset[str] = frozenset()  # patterns, as are the ignored, manual and groups
    declared: frozenset[str] = frozenset()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()
    manual_only: frozenset[str] = frozenset()
    groups: Mapping[str, GroupKind] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of declared tags

    def __post_init__(self) -> None:
        patterns = [*self.blocked, *self.ignored, *self.manual_only, *self.groups]
        for size, most, what in (
            (len(patterns) + len(self.declared) + len(self.synonyms), MAX_RULES, "tag rules"),
            (sum(map(is_pattern, patterns)), MAX_PATTERNS, "rules with a wildcard"),
            (len(self.groups), MAX_GROUPS, "groups"),
        ):
            if size > most:
                raise InputError(f"{size:,} {what} is over the limit of {most:,}")

    # What the rules say about a tag. Each of these takes any spelling.

    def end_of(self, tag: str) -> str:
        """The key under which the tag is counted: that at the end of its chain of synonyms."""
        key = tag_key(tag)
        return self.chain_ends.get(key, key)

    def canonical(self, tags: Iterable[str]) -> tuple[str, ...]:
        """The keys that a model learns from these tags: merged, each once, and none ignored."""
        ends, ignored = self.chain_ends, self.ignored_tags
        keys = dict.fromkeys([ends.get(key, key) for key in map(tag_key, tags)])
        return tuple([key for key in keys if key not in ignored] if self.ignored else keys)

    def counted(self, questions: Iterable[Tagged]) -> list[Tagged]:
        """The questions as a model learns them, without those that have only ignored tags."""
        pairs = ((question, self.canonical(question.tags)) for question in questions)
        return [with_tags(question, tags) for question, tags in pairs if tags]

    def as_predicted(self, tags: Sequence[str], probabilities: Sequence[float]) -> dict[str, float]:
        """What remains under these rules of the tags that were once chosen, by key, best first."""
        if not (self.synonyms or self.blocked or self.ignored or self.groups):
            return dict(zip(map(tag_key, tags), probabilities, strict=True))
        remaining: dict[str, float] = {}
        filled: set[str] = set()
        for tag, probability in zip(tags, probabilities, strict=True):
            end, groups = self.end_of(tag), self.groups_of(tag)
            if not self.hides(end) and not groups & filled:
                remaining.setdefault(end, probability)
                filled |= groups
        return remaining

    def is_blocked(self, tag: str) -> bool:
        return self.end_of(tag) in self.blocked_tags

    def is_ignored(self, tag: str) -> bool:
        return self.end_of(tag) in self.ignored_tags

    def is_manual(self, tag: str) -> bool:
        return bool(self.manual_only) and self.end_of(tag) in self.manual_tags

    def hides(self, tag: str) -> bool:
        """Whether the tag is blocked or ignored, and so never suggested."""
        end = self.end_of(tag)
        return end in self.blocked_tags or end in self.ignored_tags

    def groups_of(self, tag: str) -> frozenset[str]:
        """The patterns of the groups that the tag belongs to."""
        end = self.end_of(tag)
        if end not in self.grouped_tags:  # One match spares most tags one for each group.
            return frozenset()
        return frozenset(pattern for pattern, tags in self.group_tags.items() if end in tags)

    def matching(self, patterns: Iterable[str]) -> TagSet:
        """The tags that the patterns match, by their own name or by one merged into them."""
        tags = TagSet(patterns)
        merged = self.chain_ends if tags.has_wildcards else self.chain_ends.keys() & tags.keys
        tags.keys.update([self.chain_ends[key] for key in merged if key in tags])
        return tags

    @cached_property
    def chain_ends(self) -> dict[str, str]:
        return chain_ends(self.synonyms)

    @cached_property
    def blocked_tags(self) -> TagSet:
        return self.matching(self.blocked)

    @cached_property
    def ignored_tags(self) -> TagSet:
        return self.matching(self.ignored)

    @cached_property
    def manual_tags(self) -> TagSet:
        return self.matching(self.manual_only)

    @cached_property
    def grouped_tags(self) -> TagSet:
        return self.matching(self.groups)

    @cached_property
    def group_tags(self) -> dict[str, TagSet]:
        return {pattern: self.matching([pattern]) for pattern in sorted(self.groups)}

    @cached_property
    def spellings(self) -> tuple[dict[str, str], dict[str, str]]:
        """By key: how rules spell the tags they bring in, and the spellings that renames settle."""
        named = (*sorted(self.declared), *sorted(self.synonyms.values()))
        settled = (new for old, new in self.synonyms.items() if tag_key(old) == tag_key(new))
        return (
            {tag_key(tag): tag for tag in named if tag_key(tag) != tag},
            {tag_key(tag): tag for tag in settled},
        )

    @cached_property
    def descriptions_by_key(self) -> dict[str, str]:
        """A merged tag has its own description, or else one of a tag that was merged into it."""
        described = sorted(self.descriptions.items())
        own = {tag_key(tag): text for tag, text in described}
        return {self.end_of(tag): text for tag, text in described} | own

    @property
    def ignored_names(self) -> list[str]:
        """Patterns that match every name of every ignored tag, with no need of the synonyms."""
        if not self.ignored:
            return []
        merged = [pair for pair in self.chain_ends.items() if pair[1] in self.ignored_tags]
        return sorted(self.ignored.union(escaped(key) for pair in merged for key in pair))

    @cached_property
    def counting(self) -> Counting:
        return Counting(self.chain_ends, sorted(set(map(tag_key, self.ignored))))

    @cached_property
    def counting_digest(self) -> str:
        """Changes whenever the counts must."""
        return _digest(self.counting)

    @cached_property
    def digest(self) -> str:
        """Changes with any rule."""
        return _digest(self.as_json())

    # Edits.

    def block(self, *patterns: str) -> Rules:
        return replace(self, blocked=_with(self.blocked, map(check_tag, patterns)))

    def unblock(self, *patterns: str) -> Rules:
        return replace(self, blocked=self.blocked - _present(patterns, self.blocked, "blocked"))

    def ignore(self, *patterns: str) -> Rules:
        return replace(self, ignored=_with(self.ignored, map(check_tag, patterns)))

    def unignore(self, *patterns: str) -> Rules:
        return replace(self, ignored=self.ignored - _present(patterns, self.ignored, "ignored"))

    def manual(self, *patterns: str) -> Rules:
        return replace(self, manual_only=_with(self.manual_only, map(check_tag, patterns)))

    def unmanual(self, *patterns: str) -> Rules:
        gone = _present(patterns, self.manual_only, "manual")
        return replace(self, manual_only=self.manual_only - gone)

    def group(self, pattern: str, kind: GroupKind) -> Rules:
        if kind not in GROUP_KINDS:
            raise InputError(f"kind: expected {EXACTLY_ONE} or {AT_MOST_ONE}")
        return replace(self, groups=_updated(self.groups, {check_tag(pattern): kind}))

    def ungroup(self, *patterns: str) -> Rules:
        gone = _present(patterns, self.groups, "a group")
        return replace(self, groups={key: self.groups[key] for key in self.groups.keys() - gone})

    def declare(self, *tags: str, description: str | None = None) -> Rules:
        if description is not None:
            return self.describe(dict.fromkeys(tags, description))
        return replace(self, declared=_with(self.declared, map(check_tag, tags)))

    def describe(self, descriptions: Mapping[str, str]) -> Rules:
        """Declare tags, each with what it is for. An empty description removes an earlier one."""
        added = {check_tag(tag): check_description(text) for tag, text in descriptions.items()}
        kept = {tag: text for tag, text in _updated(self.descriptions, added).items() if text}
        return replace(self.declare(*added), descriptions=kept)

    def undeclare(self, *tags: str) -> Rules:
        gone = _present(tags, self.declared, "declared")
        keys = set(map(tag_key, gone))
        kept = {tag: text for tag, text in self.descriptions.items() if tag_key(tag) not in keys}
        return replace(self, declared=self.declared - gone, descriptions=kept)

    def add_synonym(self, tag: str, target: str) -> Rules:
        """If the two are one tag in different spellings, this settles the spelling."""
        return self.add_synonyms({tag: target})

    def add_synonyms(self, targets: Mapping[str, str]) -> Rules:
        added = {check_tag(tag): check_tag(target, "target") for tag, target in targets.items()}
        for tag, target in added.items():
            if tag == target:
                raise InputError(f"synonyms cannot form a cycle: {tag} -> {tag}")
        synonyms = _updated(self.synonyms, added)
        check_no_cycle(synonyms, added)
        return replace(self, synonyms=synonyms)

    def remove_synonym(self, *tags: str) -> Rules:
        gone = _present(tags, self.synonyms, "a synonym of another tag")
        kept = {tag: target for tag, target in self.synonyms.items() if tag not in gone}
        return replace(self, synonyms=kept)

    def checked(self) -> Rules:
        """Raise an `InputError` unless every tag in the rules is one that an edit would take."""
        synonyms = self.synonyms
        for tag in (*self.declared, *synonyms, *synonyms.values(), *self.groups):
            check_tag(tag)
        for pattern in (*self.blocked, *self.ignored, *self.manual_only):
            check_tag(unescaped(pattern))
        check_no_cycle(synonyms, synonyms, str)
        return self

    def merge(self, other: Rules) -> Rules:
        """Both sets of rules. Where they disagree about a synonym or a group, `other` counts."""
        merged = Rules(
            _with(self.blocked, other.blocked),
            _with(self.declared, other.declared),
            _updated(self.synonyms, other.synonyms),
            _with(self.ignored, other.ignored),
            _with(self.manual_only, other.manual_only),
            _updated(self.groups, other.groups),
            _updated(self.descriptions, other.descriptions),
        )
        if self.synonyms:
            check_no_cycle(merged.synonyms, dict(other.synonyms.items() - self.synonyms.items()))
        return merged

    # The form in which rules are stored, backed up and shown.

    def as_json(self) -> dict[str, Any]:
        """`wildcards` names those of `blocked` that are patterns, which release 0.1 had none of."""
        blocked = (each if is_pattern(each) else unescaped(each) for each in self.blocked)
        return {
            "blocked": sorted(blocked),
            "declared": sorted(self.declared),
            "synonyms": dict(sorted(self.synonyms.items())),
            "ignored": sorted(self.ignored),
            "manual": sorted(self.manual_only),
            "groups": dict(sorted(self.groups.items())),
            "wildcards": sorted(filter(is_pattern, self.blocked)),
        } | ({"descriptions": dict(sorted(self.descriptions.items()))} if self.descriptions else {})

    @classmethod
    def from_json(cls, document: object) -> Rules:
        """Raises `msgspec.ValidationError` for a document of another shape."""
        read = msgspec.convert(document, _Document)
        literal = list(read.blocked)
        for pattern in set(read.wildcards).intersection(literal):
            literal.remove(pattern)
        return cls(
            frozenset(escaped(tag) for tag in literal).union(read.wildcards),
            read.declared,
            read.synonyms,
            read.ignored,
            read.manual,
            read.groups,
            read.descriptions,
        )


NO_RULES = Rules()


class Counting(msgspec.Struct):
    """The rules that decide what is counted, by key."""

    synonyms: dict[str, str]
    ignored: list[str]

    def rules(self) -> Rules:
        return Rules(synonyms=self.synonyms, ignored=frozenset(self.ignored))


class _Document(msgspec.Struct):
    blocked: list[str] = []
    declared: frozenset[str] = frozenset()
    synonyms: dict[str, str] = {}
    ignored: frozenset[str] = frozenset()
    manual: frozenset[str] = frozenset()
    groups: dict[str, GroupKind] = {}
    wildcards: list[str] = []
    descriptions: dict[str, str] = {}


def check_description(text: object) -> str:
    """Return the description on one line."""
    if not isinstance(text, str) or len(text) > MAX_DESCRIPTION:
        raise InputError(f"description: expected a text of {MAX_DESCRIPTION:,} characters at most")
    return " ".join(text.encode(errors="ignore").decode().split())


def _digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=8).hexdigest()


def _with(present: frozenset[str], added: Iterable[str]) -> frozenset[str]:
    """A tag that is already there, in whatever spelling, is not added again."""
    new = {tag_key(tag): tag for tag in added}
    return present.union(new[key] for key in new.keys() - set(map(tag_key, present)))


def _updated(present: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    """The added entries come first, so that a cycle is reported from one of them."""
    replaced = set(map(tag_key, added))
    return {**added, **{tag: old for tag, old in present.items() if tag_key(tag) not in replaced}}


def _present(typed: Iterable[str], among: Collection[str], what: str) -> set[str]:
    """The rules that the typed texts name. A starred tag may be typed with or without escapes."""
    by_key: dict[str, set[str]] = {}
    for rule in among:
        by_key.setdefault(tag_key(rule), set()).add(rule)
    found: set[str] = set()
    for text in map(check_tag, typed):
        key = tag_key(text)
        rules = by_key.get(key) or by_key.get(escaped(key))
        if not rules:
            wider = sorted(rule for rule in among if is_pattern(rule) and key in TagSet([rule]))
            hint = f" by a rule of its own; undo the rule for {wider[0]!r}" if wider else ""
            raise InputError(f"{text!r} is not {what}{hint}")
        found |= rules
    return found
