"""The serving index: a worker's copy of the postings, and of what is known about each tag."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Flags, Floats, Ints, Keys
from tagloop.kernels.buffers import grown
from tagloop.kernels.key_index import KeyIndex, build_slots
from tagloop.methods.default import schema
from tagloop.methods.default.index.postings import add_squares
from tagloop.methods.default.index.sparse_table import SparseRows, SparseTable
from tagloop.methods.default.index.tag_names import name_terms, tag_keys
from tagloop.methods.default.index.validation import check_served
from tagloop.methods.interface import Arrays

_ALWAYS_CONSIDERED = 8  # of the commonest tags
_MIN_TRUST = 0.3
_BY_TAG = ("sizes", "tag_keys", "name_terms", "name_counts")


class TagStats(NamedTuple):
    """What kernels know of the tags. A tag's number indexes each array but `considered`."""

    questions: int
    tags_each: float  # how many tags a question has, on average
    sizes: Ints  # how many questions have the tag
    priors: Floats  # and what share of them
    centroid_scales: Floats  # one over the length of the tag's centroid
    rows: Ints  # of the tag's own postings, which count the tags that go with it; or -1
    base_scores: Floats  # the priors, with a trace of each tag's key that breaks ties
    considered: Ints  # the tags that retrieval scores for every question
    favoured: int  # The best of this many, from the start of `considered`, are always candidates.
    name_terms: Keys  # (tags, NAME_TERMS)
    name_counts: Ints  # (tags, NAME_TERMS, 2)


class NameIndex(NamedTuple):
    """A hash table from a word to the tags whose names it is the most telling part of."""

    slots: Ints
    keys: Keys
    bounds: Ints  # of each key's part of `tags`
    tags: Ints


class Index(NamedTuple):
    """The serving index as kernels read it. `slots` is the hash table over `keys`."""

    slots: Ints
    keys: Keys
    rows: Ints
    cells: Ints
    tags: TagStats
    names: NameIndex


class ServingIndex:
    """Tags that are declared but not counted are numbered after the counted ones."""

    def __init__(self, language: str, served: Arrays, *, will_change: bool = True) -> None:
        self.language = language
        self._counted_names: list[str] = []
        self._counted = {part: schema.SERVED[part].empty() for part in _BY_TAG}
        self._counted["squares"] = np.zeros(0, np.int64)  # of the weights in each tag's centroid
        self._take_tags(served)
        self._postings = SparseTable(SparseRows.of(served))
        if will_change:
            self._postings.make_room()
        self._add_squares(served["keys"], 1)
        self.use_rules((), ())

    @property
    def arrays(self) -> Index:
        """The result is valid until the next change."""
        postings = self._postings
        return Index(postings.index.slots, *postings.arrays, self.tags, self._name_index)

    @property
    def counted_tags(self) -> int:
        """The number of the first tag that is only declared."""
        return len(self._counted_names)

    def favouring(self, names: Collection[str]) -> Index:
        """Return `arrays` in which the best of those tags are candidates for every question."""
        is_favoured = np.isin(self.keys, tag_keys(list(names))) & (self.tags.sizes > 0)
        favoured, usual = np.flatnonzero(is_favoured & ~self.blocked), self.tags.considered
        considered = np.append(favoured, np.setdiff1d(usual, favoured)).astype(np.int32)
        tags = self.tags._replace(considered=considered, favoured=len(favoured))
        return self.arrays._replace(tags=tags)

    def apply(self, delta: Arrays) -> None:
        names_changed = self._take_tags(delta)
        self._add_squares(delta["keys"], -1)
        self._postings.replace(SparseRows.of(delta))
        self._add_squares(delta["keys"], 1)
        self._derive(names_changed)

    def use_rules(self, blocked: Collection[str], declared: Collection[str]) -> None:
        self._blocked = KeyIndex(tag_keys(list(blocked)))
        names = self._declared_names = sorted(declared)
        self._declared = {
            **{part: grown(array[:0], len(names)) for part, array in self._counted.items()},
            "tag_keys": tag_keys(names),
            "name_terms": name_terms(names, self.language),
        }
        self._derive(names_changed=True)

    def _take_tags(self, served: Arrays) -> bool:
        """Check the arrays and take in their tags. Return whether the set in use changed."""
        names, tags = check_served(served, self._counted["sizes"]), served["tags"]
        length = int(tags.max(initial=-1)) + 1
        self._counted_names += [""] * (length - len(self._counted_names))
        for tag, name in zip(tags.tolist(), names, strict=True):
            self._counted_names[tag] = name
        self._counted = {part: grown(array, length) for part, array in self._counted.items()}
        was_used = self._counted["sizes"][tags] > 0
        for part in _BY_TAG:
            self._counted[part][tags] = served[part]
        self._questions = int(served["questions"][0])
        return bool((was_used != (served["sizes"] > 0)).any())

    def _add_squares(self, keys: Keys, sign: int) -> None:
        rows = self._postings.index.find(keys)
        add_squares(self._counted["squares"], self._postings.arrays, rows[rows >= 0], sign)

    def _derive(self, names_changed: bool) -> None:
        """Work out all that follows from the counted tags and the rules."""
        counted = len(self._counted_names)
        if names_changed or len(self.names) != counted + len(self._unused):
            names_changed = True
            in_use = KeyIndex(self._counted["tag_keys"][self._counted["sizes"] > 0])
            self._unused: NDArray[np.intp] = np.flatnonzero(
                in_use.find(self._declared["tag_keys"]) < 0
            )
            unused_names = map(self._declared_names.__getitem__, self._unused.tolist())
            self.names: list[str] = [*self._counted_names, *unused_names]
            # One of a few declared tags is wanted soon; one of a whole catalogue seldom is.
            share = (in_use.size + 10) / max(len(self._unused), 1)
            self.trust_in_names = min(max(share**0.5, _MIN_TRUST), 1.0)
        parts = {
            part: np.concatenate([array[:counted], self._declared[part][self._unused]])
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
        self.tags = TagStats(
            self._questions,
            float(sizes.sum() / max(self._questions, 1)),
            sizes,
            (sizes / max(self._questions, 1)).astype(np.float32),
            (1 / np.sqrt(parts["squares"] + 1.0)).astype(np.float32),
            self._postings.index.find(self.keys),
            (sizes / max(self._questions, 1) + self.keys * (1e-4 / 2.0**64)).astype(np.float32),
            commonest[sizes[commonest] > 0].astype(np.int32),
            0,
            parts["name_terms"],
            parts["name_counts"],
        )
        if names_changed:
            is_declared = np.arange(len(sizes)) >= counted
            self._name_index = _index_names(parts["name_terms"], (sizes > 0) | is_declared)


def _index_names(name_terms: Keys, is_wanted: Flags) -> NameIndex:
    """File each tag under its joined name, and under the word that fewest other names have."""
    tags = np.flatnonzero(is_wanted)
    words = name_terms[tags, : schema.NAME_WORDS]
    numbers = KeyIndex().add(words.ravel()).reshape(words.shape)
    sharers = np.where(words == 0, np.inf, np.bincount(numbers.ravel())[numbers])
    telling = words[np.arange(len(tags)), sharers.argmin(axis=1)]
    keys = np.concatenate([telling, name_terms[tags, schema.JOINED_NAME]])
    index = KeyIndex()
    rows = index.add(keys[keys != 0])
    filed = np.concatenate([tags, tags])[keys != 0][np.argsort(rows)]
    bounds = np.concatenate([[0], np.bincount(rows).cumsum()])
    # Most terms name no tag, and sparse slots tell so at the first try.
    slots = build_slots(index.keys, 8 * index.size)
    return NameIndex(slots, index.keys, bounds.astype(np.int32), filed.astype(np.int32))
