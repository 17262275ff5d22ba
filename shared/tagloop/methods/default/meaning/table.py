"""The confirmed questions' vectors, as trainers and workers both hold them."""

import hashlib
from collections.abc import Sequence
from itertools import compress

import msgspec
import numpy as np

from tagloop.encoders.vectors import SiteVectors, Vectors, text_key
from tagloop.kernels import Bounds, Ints, bounds_of
from tagloop.kernels.buffers import grown
from tagloop.kernels.key_index import KeyIndex
from tagloop.methods.default import schema
from tagloop.methods.interface import Arrays
from tagloop.methods.stored import check_arrays, pack_names, require, unpack_names
from tagloop.questions import Identified, Tagged


class VectorTable:
    """A row is one id with one text and one set of tags. One with no copies is as good as gone.

    The arrays may be longer than the table. Tags have the numbers that the counts gave them.
    """

    def __init__(self, width: int) -> None:
        self.index = KeyIndex()
        self.ids: list[str] = []
        self.texts = np.zeros(0, np.uint64)
        self.copies = np.zeros(0, np.int32)
        self.vectors: Vectors = np.zeros((0, width), np.int8)
        self.tags = np.zeros(0, np.int32)
        self.bounds: Bounds = np.zeros(1, np.int64)  # of each row's part of `tags`
        self.name_vectors: Vectors = np.zeros((0, width), np.int8)  # by tag

    def check(self, arrays: Arrays) -> list[str]:
        """Check the table's part of a dump or a delta, and return its ids."""
        names = (*schema.VECTORS, "tags")
        specs = schema.VECTORS | {"tags": schema.COUNTS["tags"]}
        lengths = check_arrays(specs, {name: arrays[name] for name in names if name in arrays})
        require(lengths["width"] == self.vectors.shape[1], "the vectors have another width")
        require(arrays["row_sizes"].sum() == lengths["row tags"], "the rows' tags do not add up")
        require(np.isin(arrays["row_tags"], arrays["tags"]).all(), "a row has an unknown tag")
        return unpack_names(arrays["row_ids"], lengths["rows"], distinct=False)

    def add(self, arrays: Arrays, ids: list[str]) -> tuple[Ints, Ints]:
        """Take in checked arrays. Return the rows that have come, and those that have gone."""
        start, rows = self.index.size, self.index.add(arrays["row_keys"])
        end, is_new = self.index.size, rows >= start
        self.texts, self.copies = grown(self.texts, end), grown(self.copies, end)
        self.vectors = grown(self.vectors, end)
        self.ids += [id for id, new in zip(ids, is_new.tolist(), strict=True) if new]
        self.texts[start:end] = arrays["row_texts"][is_new]
        self.bounds = grown(self.bounds, end + 1)
        self.bounds[start : end + 1] = self.bounds[start] + bounds_of(arrays["row_sizes"][is_new])
        self.tags = grown(self.tags, int(self.bounds[end]))
        new_tags = arrays["row_tags"][is_new.repeat(arrays["row_sizes"])]
        self.tags[self.bounds[start] : self.bounds[end]] = new_tags
        self.name_vectors = grown(self.name_vectors, int(arrays["tags"].max(initial=-1)) + 1)
        self.name_vectors[arrays["tags"]] = arrays["name_vectors"]

        was_there = self.copies[rows] > 0
        self.copies[rows] += arrays["row_copies"]
        is_there = self.copies[rows] > 0
        has_come = is_there & ~was_there
        self.vectors[rows[has_come]] = arrays["row_vectors"][has_come]
        return rows[has_come], rows[was_there & ~is_there]

    def present(self) -> Ints:
        return np.flatnonzero(self.copies > 0).astype(np.int32)

    def dump(self, tags: Ints) -> Arrays:
        """`tags` are the numbers of the tags in use."""
        rows, sizes = self.present(), np.diff(self.bounds[: self.index.size + 1]).astype(np.int32)
        is_kept = (self.copies[: len(sizes)] > 0).repeat(sizes)
        return {
            "row_keys": self.index.keys[rows],
            "row_texts": self.texts[rows],
            "row_ids": pack_names([self.ids[row] for row in rows.tolist()]),
            "row_copies": self.copies[rows],
            "row_vectors": self.vectors[rows],
            "row_sizes": sizes[rows],
            "row_tags": self.tags[: len(is_kept)][is_kept],
            "name_vectors": self.name_vectors[tags],
        }

    def count_differences(self, other: VectorTable) -> int:
        """Return how many rows are on one side only, or have other copies or another vector."""
        own, others = self.present(), other.present()
        _, at, other_at = np.intersect1d(
            self.index.keys[own], other.index.keys[others], return_indices=True
        )
        is_equal = self.copies[own[at]] == other.copies[others[other_at]]
        is_equal &= (self.vectors[own[at]] == other.vectors[others[other_at]]).all(axis=1)
        return len(own) + len(others) - len(at) - int(is_equal.sum())


def rows_of(
    removed: Sequence[Tagged], added: Sequence[Tagged], numbers: dict[str, int], source: SiteVectors
) -> Arrays:
    """Return the rows of a delta. A removal carries no vector, and so is never encoded."""
    rows: dict[bytes, tuple[str, int, Tagged]] = {}
    copies: dict[bytes, int] = {}
    for sign, questions in ((-1, removed), (1, added)):
        for question in questions:
            id, text = question.id if isinstance(question, Identified) else "", text_key(question)
            identity = msgspec.msgpack.encode((id, text, sorted(question.tags)))
            key = hashlib.blake2b(identity, digest_size=8).digest()
            rows[key], copies[key] = (id, text, question), copies.get(key, 0) + sign
    questions = [question for _, _, question in rows.values()]
    change = np.array(list(copies.values()), np.int32)
    vectors = np.zeros((len(rows), source.encoder.width), np.int8)
    vectors[change > 0] = source.confirmed(list(compress(questions, change > 0)))
    return {
        "row_keys": np.frombuffer(b"".join(rows), "<u8").copy(),
        "row_texts": np.array([text for _, text, _ in rows.values()], np.uint64),
        "row_ids": pack_names([id for id, _, _ in rows.values()]),
        "row_copies": change,
        "row_vectors": vectors,
        "row_sizes": np.array([len(each.tags) for each in questions], np.int32),
        "row_tags": np.array([numbers[tag] for each in questions for tag in each.tags], np.int32),
    }
