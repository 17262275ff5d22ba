"""A site's tag rules as a value."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import orjson

from tagloop.errors import InputError
from tagloop.events import check_tag

MAX_RULES = 200_000  # three times Stack Overflow's tags and synonyms


@dataclass(frozen=True)
class Rules:
    """Every edit checks and normalizes its tags, and returns new rules.

    >>> rules = Rules().add_synonym("js", "ecmascript").add_synonym("ECMAScript", "javascript")
    >>> rules.canonical(["js", "css", "javascript"])
    ('javascript', 'css')
    """

    blocked: frozenset[str] = frozenset()
    declared: frozenset[str] = frozenset()
    synonyms: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (size := len(self.blocked) + len(self.declared) + len(self.synonyms)) > MAX_RULES:
            raise InputError(f"{size:,} tag rules is over the limit of {MAX_RULES:,}")

    def canonical(self, tags: Iterable[str]) -> tuple[str, ...]:
        """The tags as they are counted: each at the end of its chain of synonyms, once."""
        ends = self.chain_ends
        return tuple(dict.fromkeys([ends.get(tag, tag) for tag in tags]))

    @cached_property
    def chain_ends(self) -> dict[str, str]:
        ends: dict[str, str] = {}
        for tag in self.synonyms:
            path: dict[str, None] = {}
            while tag in self.synonyms and tag not in ends:
                if tag in path:
                    cycle = [*list(path)[list(path).index(tag) :], tag]
                    raise InputError(f"synonyms cannot form a cycle: {' -> '.join(cycle)}")
                path[tag] = None
                tag = self.synonyms[tag]
            ends.update(dict.fromkeys(path, ends.get(tag, tag)))
        return ends

    @cached_property
    def synonyms_digest(self) -> str:
        document = orjson.dumps(self.chain_ends, option=orjson.OPT_SORT_KEYS)
        return hashlib.blake2b(document, digest_size=8).hexdigest()

    @property
    def declared_targets(self) -> tuple[str, ...]:
        """The declared tags under the names by which they are suggested."""
        return self.canonical(self.declared)

    @property
    def never_suggested(self) -> frozenset[str]:
        """A synonym's old name goes at once, before its questions are recounted."""
        return self.blocked.union(self.synonyms)

    def block(self, *tags: str) -> "Rules":
        return replace(self, blocked=self.blocked.union(map(check_tag, tags)))

    def unblock(self, *tags: str) -> "Rules":
        return replace(self, blocked=self.blocked - _present(tags, self.blocked, "blocked"))

    def declare(self, *tags: str) -> "Rules":
        return replace(self, declared=self.declared.union(map(check_tag, tags)))

    def undeclare(self, *tags: str) -> "Rules":
        return replace(self, declared=self.declared - _present(tags, self.declared, "declared"))

    def add_synonym(self, tag: str, target: str) -> "Rules":
        return self.add_synonyms({tag: target})

    def add_synonyms(self, targets: Mapping[str, str]) -> "Rules":
        # The new ones come first, so that a cycle is reported from one of them.
        added = {check_tag(tag): check_tag(target, "target") for tag, target in targets.items()}
        rules = replace(self, synonyms={**added, **self.synonyms, **added})
        _ = rules.chain_ends
        return rules

    def remove_synonym(self, *tags: str) -> "Rules":
        gone = _present(tags, self.synonyms, "a synonym of another tag")
        kept = {tag: target for tag, target in self.synonyms.items() if tag not in gone}
        return replace(self, synonyms=kept)

    def merge(self, other: "Rules") -> "Rules":
        """Both sets of rules. Where a tag has two targets, that of `other` counts."""
        blocked, declared = self.blocked | other.blocked, self.declared | other.declared
        return Rules(blocked, declared, self.synonyms).add_synonyms(other.synonyms)

    def as_json(self) -> dict[str, Any]:
        return {
            "blocked": sorted(self.blocked),
            "declared": sorted(self.declared),
            "synonyms": dict(sorted(self.synonyms.items())),
        }


def _present(tags: Iterable[str], among: Collection[str], what: str) -> set[str]:
    checked = list(map(check_tag, tags))
    for tag in checked:
        if tag not in among:
            raise InputError(f"{tag!r} is not {what}")
    return set(checked)
