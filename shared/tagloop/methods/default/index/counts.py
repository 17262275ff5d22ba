"""A site's exact counts: of terms, of tags, and of both together."""

from collections.abc import Sequence

import numpy as np

from tagloop.errors import InputError
from tagloop.kernels import Bounds, Ints, Keys, bounds_of
from tagloop.kernels.buffers import grown
from tagloop.kernels.key_index import KeyIndex
from tagloop.methods.default import schema
from tagloop.methods.default.index.count_table import CountTable
from tagloop.methods.default.index.counting import count_uses, row_digests
from tagloop.methods.default.index.postings import changed_keys, select_postings, served_keys
from tagloop.methods.default.index.sparse_table import SparseRows
from tagloop.methods.default.index.tag_names import name_counts, name_terms, tag_keys
from tagloop.methods.default.index.validation import check_counts, check_delta
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import pack_names, require
from tagloop.questions import Tagged
from tagloop.text.terms import distinct_terms
from tagloop.text.words import Words, word_keys


class TermCounts:
    """Each question's share depends on that question alone, so it can be taken out exactly.

    A tag's number indexes `names`, `sizes` and `keys`. The arrays may be longer than the list.
    """

    def __init__(self, language: str, dumped: Arrays | None = None) -> None:
        self.language = language
        self.questions = 0
        self.names: list[str | None] = []
        self.sizes = np.zeros(0, np.int32)
        self.keys = np.zeros(0, np.uint64)
        self._name_terms = np.zeros((0, schema.NAME_TERMS), np.uint64)
        self._numbers: dict[str, int] = {}
        self._table = CountTable()
        if dumped is not None:
            names, packed = check_counts(dumped)
            self._table = CountTable(packed)
            self._add_tags(dumped, names)

    def fold(self, removed: Sequence[Tagged], added: Sequence[Tagged]) -> Arrays:
        return self.fold_analyzed(removed, added, word_keys([*removed, *added], self.language))

    def number_tags(self, tags: Sequence[Sequence[str]]) -> tuple[Ints, Bounds]:
        """Return the numbers of all the questions' tags, and each question's bounds in them."""
        names = [name for own in tags for name in own]
        new = [name for name in dict.fromkeys(names) if name not in self._numbers]
        self._learn_names(dict(enumerate(new, len(self.names))))
        numbers = np.array(list(map(self._numbers.__getitem__, names)), np.int32)
        return numbers, bounds_of(list(map(len, tags)))

    def fold_analyzed(
        self, removed: Sequence[Tagged], added: Sequence[Tagged], words: Words
    ) -> Arrays:
        """As `fold`, given the words of the removed questions and then of the added ones."""
        tags, tag_bounds = self.number_tags([each.tags for each in (*removed, *added)])
        signs = np.repeat(np.array([-1, 1], np.int32), [len(removed), len(added)])
        keys, in_title, bounds = distinct_terms(words)
        numbers = np.arange(len(signs), dtype=np.int32)
        tag_questions = numbers.repeat(np.diff(tag_bounds))
        index = KeyIndex()
        use_rows = index.add(np.concatenate([keys, self.keys[tags]]))
        table = count_uses(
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
        delta = table._asdict() | self._tag_arrays(touched)
        delta["questions"] = np.array([signs.sum()], np.int64)
        delta["sizes"] = np.bincount(tags, signs[tag_questions])[touched].astype(np.int32)
        self._add_tags(delta, [])
        self._table.add(table)
        return delta

    def apply(self, delta: Arrays) -> None:
        self._add_tags(delta, check_delta(delta))
        self._table.add(SparseRows.of(delta))

    def dump(self) -> Arrays:
        keys, _, data = self._table.packed()
        return {"keys": keys, "packed": data, **self._tag_arrays(self._used_tags())}

    def serve(self) -> Arrays:
        tags = self._used_tags()
        return self._served(served_keys(self._table, self.sizes, self.keys[tags]), tags)

    def serve_delta(self, delta: Arrays) -> Arrays:
        keys = changed_keys(self._table, SparseRows.of(delta), self.questions)
        return self._served(keys, delta["tags"])

    def differences(self, other: TermCounts) -> list[str]:
        found = []
        if self.questions != other.questions:
            found.append(f"{self.questions} questions are counted against {other.questions}")
        tags = {name for name, _ in self.tag_counts().items() ^ other.tag_counts().items()}
        if tags:
            found.append(f"{len(tags)} tags have other counts, such as {min(tags)!r}")
        terms = np.setxor1d(self._digests(), other._digests(), assume_unique=True)
        if len(terms):
            found.append(f"{len(terms)} rows of term counts are on one side only")
        return found

    def tag_counts(self) -> dict[str, int]:
        sizes = zip(self.names, self.sizes.tolist(), strict=False)
        return {name: size for name, size in sizes if size and name is not None}

    def _used_tags(self) -> Ints:
        return np.flatnonzero(self.sizes).astype(np.int32)

    def _digests(self) -> Keys:
        rows = ((part.keys, row_digests(part, self.keys)) for part in self._table.read_all())
        return np.concatenate([(digests + keys)[digests != 0] for keys, digests in rows])

    def _served(self, keys: Keys, tags: Ints) -> Arrays:
        table, terms = self._table, self._name_terms[tags]
        return {
            **select_postings(table, keys, self.sizes, self.keys, self.questions)._asdict(),
            **self._tag_arrays(tags),
            "tag_keys": self.keys[tags],
            "name_terms": terms,
            "name_counts": name_counts(table, terms, tags),
        }

    def _tag_arrays(self, tags: Ints) -> Arrays:
        return {
            "questions": np.array([self.questions], np.int64),
            "tags": tags,
            "names": pack_names([self.names[tag] for tag in tags.tolist()]),
            "sizes": self.sizes[tags],
        }

    def _add_tags(self, delta: Arrays, names: list[str]) -> None:
        """`names` are those of the delta's tags, unless they are all known already."""
        new = {}
        for tag, name in zip(delta["tags"].tolist(), names, strict=False):
            if self._numbers.get(name) != tag:
                is_free = tag >= len(self.names) or self.names[tag] is None
                require(is_free and name not in self._numbers, "a tag has changed its number")
                new[tag] = name
        self._learn_names(new)
        self.sizes[delta["tags"]] += delta["sizes"]
        self.questions += int(delta["questions"][0])

    def _learn_names(self, names: dict[int, str]) -> None:
        if not names:
            return
        length = max(len(self.names), max(names) + 1)
        if length > schema.MAX_TAGS:
            raise InputError(f"a site can have {schema.MAX_TAGS:,} tags at most")
        self.names += [None] * (length - len(self.names))
        self._table.tag_count = length
        for tag, name in names.items():
            self.names[tag], self._numbers[name] = name, tag
        self.sizes, self.keys = grown(self.sizes, length), grown(self.keys, length)
        self._name_terms = grown(self._name_terms, length)
        self.keys[list(names)] = tag_keys(list(names.values()))
        self._name_terms[list(names)] = name_terms(list(names.values()), self.language)
