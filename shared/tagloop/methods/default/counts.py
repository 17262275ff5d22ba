"""A site's exact counts: of terms, of tags, and of both together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from tagloop.errors import InputError
from tagloop.kernels import Bounds, Ints, bounds_of
from tagloop.keyindex import KeyIndex
from tagloop.methods.default.names import NAME_TERMS, name_counts, name_terms, tag_keys
from tagloop.methods.default.packed import MOST_TAGS
from tagloop.methods.default.postings import BEST, mark_rows_with, select_postings
from tagloop.methods.default.rows import HEAD_WIDTH, LENGTH, QUESTIONS, Block, Rows
from tagloop.methods.default.tally import add_rows, row_digests, tally
from tagloop.methods.interface import Arrays
from tagloop.questions import Tagged
from tagloop.text.terms import distinct_terms
from tagloop.text.words import Words, word_keys

_YOUNG = 20  # questions
_SERVED_CELLS = 20_000_000  # at 8 bytes each; past it, the rarest terms are not served


def pack_names(names: Sequence[str | None]) -> Any:
    return np.frombuffer(orjson.dumps(names), np.uint8).copy()


def unpack_names(arrays: Arrays) -> list[Any]:
    names: list[Any] = orjson.loads(arrays["names"].tobytes())
    return names


def lengthened(array: Any, length: int) -> Any:
    """The array, with rows of zeros added if it has fewer than `length`."""
    if length <= len(array):
        return array
    return np.concatenate([array, np.zeros((length - len(array), *array.shape[1:]), array.dtype)])


class TermCounts:
    """Each question's share depends on that question alone, so it can be taken out exactly."""

    def __init__(self, language: str, dumped: Arrays | None = None) -> None:
        self.language = language
        self.questions = 0
        self.names: list[str | None] = []
        self.sizes = np.zeros(0, np.int32)
        self.keys = np.zeros(0, np.uint64)
        self._name_terms = np.zeros((0, NAME_TERMS), np.uint64)
        self._numbers: dict[str, int] = {}
        if dumped is None:
            heads, cells = np.zeros((0, HEAD_WIDTH), np.int32), np.zeros((0, 3), np.int32)
            self._rows = Rows(Block(np.zeros(0, np.uint64), heads, cells))
        else:
            self._rows = Rows(Block.of(dumped))
            self._apply_tags(dumped)

    def fold(self, removed: Sequence[Tagged], added: Sequence[Tagged]) -> Arrays:
        questions = [*removed, *added]
        signs = np.repeat(np.array([-1, 1], np.int32), [len(removed), len(added)])
        return self.fold_words(
            word_keys(questions, self.language), *self.number_tags(questions), signs
        )

    def number_tags(self, questions: Sequence[Tagged]) -> tuple[Ints, Bounds]:
        """Each question's tags by number; new tags take the next numbers."""
        names = [name for question in questions for name in question.tags]
        new = [name for name in dict.fromkeys(names) if name not in self._numbers]
        self._learn_names(dict(enumerate(new, len(self.names))))
        numbers = np.array(list(map(self._numbers.__getitem__, names)), np.int32)
        return numbers, bounds_of([len(question.tags) for question in questions])

    def fold_words(self, words: Words, tags: Ints, tag_bounds: Bounds, signs: Ints) -> Arrays:
        keys, in_title, bounds = distinct_terms(words)
        numbers = np.arange(len(signs), dtype=np.int32)
        tag_questions = numbers.repeat(np.diff(tag_bounds))
        index = KeyIndex()
        use_rows = index.add(np.concatenate([keys, self.keys[tags]]))
        block = tally(
            index.keys,
            use_rows,
            np.concatenate([numbers.repeat(np.diff(bounds)), tag_questions]),
            np.concatenate([in_title, np.zeros(len(tags), np.bool_)]),
            tags,
            tag_bounds,
            signs,
            len(self.names),
        )
        touched = np.unique(tags)
        change = {
            **block._asdict(),
            "questions": np.array([signs.sum()]),
            "tags": touched,
            "names": pack_names([self.names[tag] for tag in touched.tolist()]),
            "sizes": np.bincount(tags, signs[tag_questions])[touched].astype(np.int32),
        }
        self.apply(change)
        return change

    def apply(self, change: Arrays) -> None:
        self._apply_tags(change)
        block = Block.of(change)
        rows = self._rows.reserve(block.keys, block.heads[:, LENGTH].copy(), extend=True)
        add_rows(self._rows.block, rows, block, len(self.names))

    def dump(self) -> Arrays:
        return {
            **self._rows.packed()._asdict(),
            **self._tag_arrays(np.flatnonzero(self.sizes).astype(np.int32)),
        }

    def serve(self) -> Arrays:
        heads = self._rows.block.heads
        holders = np.minimum(heads[:, QUESTIONS], 100)
        # A row's key and head take as much memory as five postings.
        costs = np.bincount(holders, np.minimum(heads[:, LENGTH], BEST) + 5, 101)
        least = max(1, int((np.cumsum(costs[::-1]) > _SERVED_CELLS).sum()))
        served = heads[:, QUESTIONS] >= least
        # A tag with fewer questions than that would lose all its own words.
        mark_rows_with(self._rows.block, self.sizes < least, served)
        tags = np.flatnonzero(self.sizes).astype(np.int32)
        served[self._rows.index.find(self.keys[tags])] = True
        return self._served(np.flatnonzero(served).astype(np.int32), tags)

    def serve_change(self, change: Arrays) -> Arrays:
        # Rare terms are served here however large the site is: they are how a new tag shows.
        return self._served(self._rows.index.find(change["keys"]), change["tags"])

    def differences(self, other: "TermCounts") -> list[str]:
        found = []
        if self.questions != other.questions:
            found.append(f"{self.questions} questions are counted against {other.questions}")
        tags = {name for name, _ in self.tag_counts().items() ^ other.tag_counts().items()}
        if tags:
            found.append(f"{len(tags)} tags have other counts, such as {min(tags)!r}")
        terms = np.setxor1d(self._digests(), other._digests())
        if len(terms):
            found.append(f"{len(terms)} rows of term counts are on one side only")
        return found

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self.names, self.sizes.tolist(), strict=True)
        return {name: size for name, size in sizes if size and name is not None}

    def _digests(self) -> Any:
        block = self._rows.block
        digests = row_digests(block, self.keys)
        return (digests + block.keys)[digests != 0]

    def _served(self, rows: Ints, tags: Ints) -> Arrays:
        block, terms = self._rows.block, self._name_terms[tags]
        young = self.sizes <= _YOUNG
        postings = select_postings(block, rows, self.sizes, self.keys, young, self.questions)
        return {
            **postings._asdict(),
            **self._tag_arrays(tags),
            "tag_keys": self.keys[tags],
            "name_terms": terms,
            "name_counts": name_counts(block, self._rows.index.find(terms.ravel()), tags),
        }

    def _tag_arrays(self, tags: Ints) -> Arrays:
        return {
            "questions": np.array([self.questions]),
            "tags": tags,
            "names": pack_names([self.names[tag] for tag in tags.tolist()]),
            "sizes": self.sizes[tags],
        }

    def _apply_tags(self, change: Arrays) -> None:
        named = zip(change["tags"].tolist(), unpack_names(change), strict=True)
        self._learn_names({tag: name for tag, name in named if name not in self._numbers})
        self.sizes[change["tags"]] += change["sizes"]
        self.questions += int(change["questions"][0])

    def _learn_names(self, names: dict[int, str]) -> None:
        if not names:
            return
        length = max(len(self.names), max(names) + 1)
        if length > MOST_TAGS:
            raise InputError(f"a site can have {MOST_TAGS:,} tags at most")
        self.names += [None] * (length - len(self.names))
        for tag, name in names.items():
            self.names[tag], self._numbers[name] = name, tag
        self.sizes, self.keys = lengthened(self.sizes, length), lengthened(self.keys, length)
        self._name_terms = lengthened(self._name_terms, length)
        self.keys[list(names)] = tag_keys(list(names.values()))
        self._name_terms[list(names)] = name_terms(list(names.values()), self.language)
