"""A change to the rules as a person asks for it, and the answer that says what follows."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from tagloop.events import check_tag
from tagloop.rules.known import KnownTags
from tagloop.rules.rules import EXACTLY_ONE, Rules
from tagloop.tags import Spellings, TagSet, is_pattern, tag_key
from tagloop.tags.patterns import escaped

MAX_NAMED = 20  # tags in one sentence

# What follows from each action, for the tags that it matches.
EFFECTS = {
    "block": "still learned, but never suggested",
    "unblock": "no longer blocked by this rule",
    "ignore": "never learned, suggested or scored; a question with no other tag is unconfirmed",
    "unignore": "no longer ignored by this rule",
    "manual": "suggested, but never confident",
    "unmanual": "no longer manual by this rule",
    "group": "a question gets {kind} of them",
    "ungroup": "no longer a group",
    "declare": "suggested for a question that names it, even before its first use",
    "undeclare": "no longer declared",
    "add_synonym": "counted and suggested as {target}",
    "remove_synonym": "a tag of its own again",
}
_TAKE_PATTERNS = (
    "block",
    "unblock",
    "ignore",
    "unignore",
    "manual",
    "unmanual",
    "group",
    "ungroup",
)
# These are made before a site's first event, so that they hold from the start.
MAY_CREATE_SITE = ("declare", "ignore", "manual", "group")
_NEED_KNOWN_TAGS = ("block", "ignore", "manual", "group", "add_synonym")


class RuleAnswer(NamedTuple):
    matches: list[str]  # the known tags that the change is about, commonest first
    effect: str
    warnings: list[str]


@dataclass(frozen=True)
class RuleChange:
    action: str  # one of `EFFECTS`, and the name of a method of `Rules`
    tags: tuple[str, ...]  # or patterns; only one for `add_synonym` and `group`
    argument: str | None = None  # a synonym's target, a group's kind, or a description

    def apply(self, rules: Rules, spellings: Spellings) -> Rules:
        """The new rules, in which the tags that the site uses have the site's spelling."""
        known, tags, argument = KnownTags(spellings, rules), self._typed, self.argument

        def spell(tag: str) -> str:
            return known.spell(tag) if spellings.has_votes(tag_key(tag)) else tag

        if self.action == "add_synonym":
            target = check_tag(argument, "target")
            if tag_key(target) == tag_key(tags[0]):
                # This only respells the tag, and is refused if the site spells it so already.
                old = known.spell(tags[0]) if _is_known(tag_key(target), known) else target
                return rules.add_synonym(old, target)
            argument = spell(target)
        if self.action == "declare":
            return rules.declare(*map(spell, tags), description=argument)
        edit = getattr(rules, self.action)
        edited: Rules = edit(*map(spell, tags), *([] if argument is None else [argument]))
        return edited

    def answer(self, before: Rules, after: Rules, spellings: Spellings) -> RuleAnswer:
        known = KnownTags(spellings, after)
        matches: dict[str, None] = {}
        warnings: list[str] = []
        for text in self._typed:
            if self.action in _TAKE_PATTERNS:
                keys = _matched(text, before, known)
                warnings += _by_other_names(text, keys, known)
            else:
                keys = [tag_key(text)]
            matches.update(dict.fromkeys(keys))
            if self.action in _NEED_KNOWN_TAGS and not any(_is_known(key, known) for key in keys):
                warnings.append(_unknown(text, known))
        if self.action == "add_synonym":
            warnings += self._about_synonym(before, known)
        elif self.action == "group":
            warnings += self._about_group(before, known, list(matches))
        if self.action not in ("block", "ignore", "undeclare"):
            warnings += _hidden_ones(self.action, matches, known)
        effect = EFFECTS[self.action].format(
            kind=(self.argument or "").replace("-", " "),
            target=known.spell(after.end_of(self._typed[0])),
        )
        spelt = [known.spell(key) for key in matches if _is_known(key, known)]
        subject = _listed(spelt or self._typed)
        return RuleAnswer(spelt, f"{subject}: {effect}.", warnings)

    @property
    def _typed(self) -> list[str]:
        return [check_tag(tag) for tag in self.tags]

    def _about_synonym(self, before: Rules, known: KnownTags) -> list[str]:
        tag, target, after = self._typed[0], check_tag(self.argument), known.rules
        warnings = replaced_synonyms(before, after)
        earlier = KnownTags(known.spellings, before)
        if not _is_known(tag_key(target), earlier):
            warnings.append(_unknown(target, earlier, other_than=tag_key(tag)))
        end = known.spell(after.end_of(tag))
        if after.is_manual(end) and not (before.is_manual(tag) and before.is_manual(target)):
            warnings.append(f"{end!r} is manual, because one of its names is")
        return warnings

    def _about_group(self, before: Rules, known: KnownTags, members: list[str]) -> list[str]:
        own = tag_key(self._typed[0])
        warnings = [
            f"{pattern!r} was an {kind} group; this rule replaces that one"
            for pattern, kind in before.groups.items()
            if tag_key(pattern) == own and kind != self.argument
        ]
        for pattern, tags in known.rules.group_tags.items():
            shared = [known.spell(key) for key in members if key in tags]
            if shared and tag_key(pattern) != own:
                warnings.append(f"also in the group {pattern!r}: {_listed(shared)}")
        if len(members) == 1 and self.argument == EXACTLY_ONE:
            warnings.append(f"every question will get {known.spell(members[0])!r}, its only tag")
        return warnings


def replaced_synonyms(before: Rules, after: Rules) -> list[str]:
    """A warning for each tag that has become a synonym of another tag than it was."""
    targets = {tag_key(tag): target for tag, target in after.synonyms.items()}
    return [
        f"{tag!r} was a synonym of {old!r}, and is now one of {new!r} instead"
        for tag, old in before.synonyms.items()
        if tag_key(new := targets.get(tag_key(tag), old)) != tag_key(old)
    ]


def _matched(text: str, before: Rules, known: KnownTags) -> list[str]:
    """The keys of the known tags that a pattern is about, commonest first."""
    is_undone_literal = escaped(text) in before.blocked - known.rules.blocked
    tags = known.rules.matching([escaped(text) if is_undone_literal else text])
    return [key for key in known.uses if key in tags]


def _is_known(key: str, known: KnownTags) -> bool:
    return key in known.spellings.uses or key in known.uses


def _unknown(text: str, known: KnownTags, other_than: str = "") -> str:
    """The warning for a tag or a pattern that the site has not used, with the nearest spelling."""
    key, names = tag_key(text), known.uses.keys() - {other_than}
    if is_pattern(text):
        warning, stem = f"no known tag matches {text!r}", key.strip("*")
        # A pattern is nearest to the tag that begins, or ends, most like it.
        lengths = (len(stem) - 1, len(stem), len(stem) + 1)
        parts = [slice(-size, None) if key[0] == "*" else slice(size) for size in lengths]
        candidates = {name[part]: name for name in reversed([*known.uses]) for part in parts}
    else:
        warning, stem = f"{text!r} is not a known tag", key
        candidates = {name: name for name in names}
    nearest = get_close_matches(stem, candidates, n=1)
    return (
        f"{warning}; did you mean {known.spell(candidates[nearest[0]])!r}?" if nearest else warning
    )


def _by_other_names(text: str, keys: list[str], known: KnownTags) -> list[str]:
    direct = TagSet([text])
    merged = [known.spell(key) for key in keys if key not in direct]
    return [f"through a synonym, {text!r} also stands for {_listed(merged)}"] if merged else []


def _hidden_ones(action: str, keys: Iterable[str], known: KnownTags) -> list[str]:
    """Warnings about the tags that another rule keeps from being suggested, or from a bot."""
    rules = known.rules
    states = {"blocked": rules.blocked_tags, "ignored": rules.ignored_tags}
    if action == "unmanual":
        states["manual"] = rules.manual_tags
    ends = list(dict.fromkeys(map(rules.end_of, keys)))
    return [
        f"{state} by another rule: {_listed(held)}"
        for state, tags in states.items()
        if (held := [known.spell(end) for end in ends if end in tags])
    ]


def _listed(tags: list[str]) -> str:
    more = f" and {len(tags) - MAX_NAMED:,} more" if len(tags) > MAX_NAMED else ""
    return ", ".join(tags[:MAX_NAMED]) + more
