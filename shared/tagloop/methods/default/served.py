"""A worker's copy of the postings and of what is known about each tag."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tagloop.kernels import Flags, Floats, Ints, Keys
from tagloop.keyindex import KeyIndex, placed
from tagloop.methods.default.counts import lengthened, unpack_names
from tagloop.methods.default.names import JOINED, NAME_TERMS, NAME_WORDS, name_terms, tag_keys
from tagloop.methods.default.postings import add_squares
from tagloop.methods.default.rows import Block, Rows
from tagloop.methods.interface import Arrays

_ALWAYS_CONSIDERED = 8
_LEAST_TRUST = 0.3


class Tags(NamedTuple):
    """What kernels know of the tags, by tag number."""

    questions: int
    each_question: float  # how many tags it has, on average
    sizes: Ints
    priors: Floats
    centroid_scales: Floats
    rows: Ints  # of each tag's own postings, which count the tags that go with it
    commonest: Ints
    name_terms: Keys
    name_counts: Ints


class NameIndex(NamedTuple):
    """Leads from a word to the tags whose names it is the most telling part of."""

    slots: Ints
    keys: Keys
    bounds: Ints
    tags: Ints


class Site(NamedTuple):
    """What kernels read: the postings with their `KeyIndex`, the tags and their names."""

    slots: Ints
    keys: Keys
    heads: Ints
    cells: Ints
    tags: Tags
    names: NameIndex


class Served:
    """Tags that are declared but not counted are numbered after the counted ones."""

    def __init__(self, language: str, served: Arrays) -> None:
        self.language = language
        self.postings = Rows(Block.of(served))
        self._counted_names: list[str] = []
        self._counted: Arrays = {
            "sizes": np.zeros(0, np.int32),
            "tag_keys": np.zeros(0, np.uint64),
            "name_terms": np.zeros((0, NAME_TERMS), np.uint64),
            "name_counts": np.zeros((0, NAME_TERMS, 2), np.int32),
            "squares": np.zeros(0, np.int64),
        }
        self._declared_names: list[str] = []
        self._declared = {part: array.copy() for part, array in self._counted.items()}
        self._blocked = KeyIndex()
        self._take_tags(served)
        self._add_squares(served["keys"], 1)
        self._derive(names_changed=True)

    @property
    def site(self) -> Site:
        """Valid until the next change."""
        return Site(self.postings.index.slots, *self.postings.block, self.tags, self._name_index)

    def apply(self, change: Arrays) -> None:
        names_changed = self._take_tags(change)
        self._add_squares(change["keys"], -1)
        self.postings.replace(Block.of(change))
        self._add_squares(change["keys"], 1)
        self._derive(names_changed)

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._blocked = KeyIndex(tag_keys(list(blocked)))
        names = self._declared_names = sorted(declared)
        self._declared = {
            **{part: lengthened(array[:0], len(names)) for part, array in self._counted.items()},
            "tag_keys": tag_keys(names),
            "name_terms": name_terms(names, self.language),
        }
        self._derive(names_changed=True)

    def _take_tags(self, served: Arrays) -> bool:
        """Returns whether a tag came into use or went out of it."""
        tags = served["tags"]
        length = int(tags.max(initial=-1)) + 1
        self._counted_names += [""] * (length - len(self._counted_names))
        for tag, name in zip(tags.tolist(), unpack_names(served), strict=True):
            self._counted_names[tag] = name
        self._counted = {part: lengthened(array, length) for part, array in self._counted.items()}
        was_used = self._counted["sizes"][tags] > 0
        for part in self._counted.keys() & served.keys():
            self._counted[part][tags] = served[part]
        self._questions = int(served["questions"][0])
        return bool((was_used != (served["sizes"] > 0)).any())

    def _add_squares(self, keys: Keys, sign: int) -> None:
        rows = self.postings.index.find(keys)
        add_squares(self._counted["squares"], self.postings.block, rows[rows >= 0], sign)

    def _derive(self, names_changed: bool) -> None:
        if names_changed:
            in_use = KeyIndex(self._counted["tag_keys"][self._counted["sizes"] > 0])
            self._unused = np.flatnonzero(in_use.find(self._declared["tag_keys"]) < 0)
            unused_names = map(self._declared_names.__getitem__, self._unused.tolist())
            self.names = [*self._counted_names, *unused_names]
            # One of a few declared tags is wanted soon; one of a whole catalogue seldom is.
            share = (in_use.size + 10) / max(len(self._unused), 1)
            self.trust_in_names = min(max(share**0.5, _LEAST_TRUST), 1.0)
        parts = {
            part: np.concatenate([array, self._declared[part].take(self._unused, axis=0)])
            for part, array in self._counted.items()
        }
        sizes = parts["sizes"]
        self.keys: Keys = parts["tag_keys"]
        self.blocked: Flags = self._blocked.find(self.keys) >= 0
        self.one_tag_each = 0 < self._questions == sizes.sum()
        # Keys break ties, so that the order in which tags first came does not matter.
        fame = sizes + self.keys / 2.0**65
        commonest = np.argpartition(-fame, min(_ALWAYS_CONSIDERED, len(sizes) - 1))
        commonest = commonest[:_ALWAYS_CONSIDERED]
        self.tags = Tags(
            self._questions,
            float(sizes.sum() / max(self._questions, 1)),
            sizes,
            (sizes / max(self._questions, 1)).astype(np.float32),
            (1 / np.sqrt(parts["squares"] + 1.0)).astype(np.float32),
            self.postings.index.find(self.keys),
            commonest[sizes[commonest] > 0].astype(np.int32),
            parts["name_terms"],
            parts["name_counts"],
        )
        if names_changed:
            declared = np.arange(len(sizes)) >= len(self._counted_names)
            self._name_index = _index_names(parts["name_terms"], (sizes > 0) | declared)


def _index_names(name_terms: Keys, wanted: Flags) -> NameIndex:
    """File each tag under its joined name, and under the word that fewest other names have."""
    tags = np.flatnonzero(wanted)
    words = name_terms[tags, :NAME_WORDS]
    numbers = KeyIndex().add(words.ravel()).reshape(words.shape)
    sharers = np.where(words == 0, np.inf, np.bincount(numbers.ravel())[numbers])
    telling = words[np.arange(len(tags)), sharers.argmin(axis=1)]
    keys = np.concatenate([telling, name_terms[tags, JOINED]])
    index = KeyIndex()
    rows = index.add(keys[keys != 0])
    filed = np.concatenate([tags, tags])[keys != 0][np.argsort(rows)]
    bounds = np.concatenate([[0], np.bincount(rows).cumsum()])
    # Most terms name no tag, and sparse slots tell so at the first try.
    slots = placed(index.keys, 8 * index.size)
    return NameIndex(slots, index.keys, bounds.astype(np.int32), filed.astype(np.int32))
