"""Which tags a site uses, and how it spells them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Self

from tagloop.tags.keys import tag_key

# For each spelling, how many questions have it, and how many of those vote for it.
type Tally = dict[str, tuple[int, int]]
type TagList = tuple[Sequence[str], bool]  # a question's tags, and whether they vote


def tally_of(removed: Iterable[TagList], added: Iterable[TagList]) -> Tally:
    """What it does to a tally to take some questions' tags out, and put others' in."""
    change = Counter((tag, votes) for tags, votes in added for tag in tags)
    change.subtract((tag, votes) for tags, votes in removed for tag in tags)
    return {
        tag: (change[tag, True] + change[tag, False], change[tag, True])
        for (tag, _), count in change.items()
        if count
    }


class Spellings:
    """An exact tally of confirmed tags, before any rule. A tag's commonest spelling is the site's.

    Release 0.1 stored tags in lower case. Such a tag is a use, but no vote for that spelling.

    >>> spellings = Spellings.of([["I-ICE", "bug"], ["i-ice"], ["I-ICE"]])
    >>> spellings.preferred, spellings.commonest()
    ({'i-ice': 'I-ICE'}, [('I-ICE', 3), ('bug', 1)])
    """

    def __init__(self) -> None:
        self.uses: dict[str, int] = {}  # for each key, how many questions have the tag
        self.preferred: dict[str, str] = {}  # only for the keys that are not the site's spelling
        self.tally: Tally = {}
        self._variants: dict[str, set[str]] = {}  # a key's spellings, other than the key itself

    @classmethod
    def of(cls, tag_lists: Iterable[Sequence[str]]) -> Self:
        spellings = cls()
        spellings.fold((), tag_lists)
        return spellings

    def fold(self, removed: Iterable[Sequence[str]], added: Iterable[Sequence[str]]) -> None:
        """Take some questions' tags out of the tally, and put others' in."""
        self.apply(tally_of(zip(removed, repeat(True)), zip(added, repeat(True))))

    def apply(self, change: Tally) -> None:
        """Add to the tally. A negative number takes away."""
        for tag, (more_uses, more_votes) in change.items():
            key, (uses, votes) = tag_key(tag), self.tally.pop(tag, (0, 0))
            variants = self._variants.pop(key, set()) - {tag}
            if uses + more_uses:
                self.tally[tag] = (uses + more_uses, votes + more_votes)
                variants |= {tag} - {key}
            if total := self.uses.pop(key, 0) + more_uses:
                self.uses[key] = total
            self.preferred.pop(key, None)
            if variants:
                self._variants[key] = variants
                if (best := min(key, *variants, key=self._rank)) != key:
                    self.preferred[key] = best

    def commonest(self) -> list[tuple[str, int]]:
        """Every tag in the site's spelling, with its uses, commonest first."""
        return [
            (self.preferred.get(key, key), uses) for key, uses in Counter(self.uses).most_common()
        ]

    def has_votes(self, key: str) -> bool:
        """Whether any question shows how the site spells the tag."""
        return self.tally.get(self.preferred.get(key, key), (0, 0))[1] > 0

    def _rank(self, tag: str) -> tuple[int, int, str]:
        """The least is best. In a tie, capitals come before lower case."""
        uses, votes = self.tally.get(tag, (0, 0))
        return -votes, -uses, tag
