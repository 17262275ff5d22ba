"""The vectors of one site's questions and tags."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tagloop.encoders.loading import load_encoder
from tagloop.encoders.passage import passage
from tagloop.questions import Question, Text

type Vectors = NDArray[np.int8]  # (texts, width); a row of zeros stands for no text

_JOINTS = re.compile(r"[-_:/]+")
_MIN_AGREEMENT = 0.97  # Two kinds of processor round a quantized model's sums differently.


def text_key(question: Text) -> int:
    text = f"{len(question.title)} {question.title}{question.body}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest())


def cosines(vectors: Vectors, others: Vectors) -> NDArray[np.float64]:
    """Compare row by row, or each row with a single other."""
    first, second = vectors.astype(float), others.astype(float)
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return np.asarray((first * second).sum(axis=-1) / np.maximum(lengths, 1))


class SiteVectors:
    """Remembers each confirmed text's vector, so that recounts and fits encode nothing again."""

    def __init__(self, encoder_name: str) -> None:
        self.encoder_name = encoder_name
        self.encoder = load_encoder(encoder_name)
        self.known: dict[int, bytes] = {}  # by `text_key`

    def __reduce__(self) -> tuple[type[SiteVectors], tuple[str]]:
        return type(self), (self.encoder_name,)

    def confirmed(self, questions: Sequence[Text]) -> Vectors:
        keys = list(map(text_key, questions))
        for key, question in zip(keys, questions, strict=True):
            if key not in self.known:
                self.known[key] = self._encode(question)
        return self._stacked(map(self.known.__getitem__, keys))

    def asked(self, questions: Sequence[Text]) -> Vectors:
        return self._stacked(self.known.get(text_key(q)) or self._encode(q) for q in questions)

    def tags(self, names: Sequence[str], descriptions: Sequence[str] = ()) -> Vectors:
        texts = zip(names, descriptions or [""] * len(names), strict=True)
        return self._stacked(
            self._encode(Question(_JOINTS.sub(" ", name), description))
            for name, description in texts
        )

    def remember(self, keys: NDArray[np.uint64], vectors: Vectors) -> None:
        self.known.update(zip(keys.tolist(), map(np.ndarray.tobytes, vectors), strict=True))

    def latest(self, count: int) -> list[tuple[int, bytes]]:
        """Return the keys and vectors of the texts that were encoded last."""
        return list(islice(reversed(self.known.items()), count))

    def count_wrong(self, questions: Sequence[Text]) -> int:
        """Encode the questions afresh, and count those whose remembered vector is another."""
        fresh, stored = self._stacked(map(self._encode, questions)), self.asked(questions)
        agrees = (cosines(fresh, stored) >= _MIN_AGREEMENT) | (fresh == stored).all(axis=1)
        return int((~agrees).sum())

    def _encode(self, question: Text) -> bytes:
        text = passage(question)
        return self.encoder.encode(text) if text else bytes(self.encoder.width)

    def _stacked(self, vectors: Iterable[bytes]) -> Vectors:
        return np.frombuffer(bytearray().join(vectors), np.int8).reshape(-1, self.encoder.width)
