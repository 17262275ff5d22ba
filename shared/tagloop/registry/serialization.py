"""Arrays as a stream of checksummed chunks, written and read without a second copy of the whole.

The stream is the header's length, a JSON header, and then the bytes of each array in turn.
"""

import math
import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagloop.errors import DamagedError
from tagloop.methods.interface import Arrays

CHUNK_BYTES = 2 << 20
_NUMBER_BYTES = 4
_DTYPES = {np.dtype(code).str for code in "?bBhHiIqQefd"}

_Shape = Annotated[list[Annotated[int, msgspec.Meta(ge=0, lt=2**36)]], msgspec.Meta(max_length=8)]


class _Header[Notes](msgspec.Struct):
    notes: Notes
    arrays: list[tuple[str, str, _Shape]]  # each array's label, dtype and shape


def serialize(
    name: str, arrays: Arrays, notes: Any = None, chunk_bytes: int = CHUNK_BYTES
) -> Iterator[bytes]:
    """Yield the chunks of some arrays, and of any `notes` that JSON can hold.

    Each chunk ends in a checksum of `name` and all bytes so far, so it is valid in one place only.
    """
    for label, array in arrays.items():
        if array.dtype.str not in _DTYPES:
            raise TypeError(f"array {label} holds {array.dtype}, not numbers")
    shapes = [(label, array.dtype.str, list(array.shape)) for label, array in arrays.items()]
    header = msgspec.json.encode(_Header(notes, shapes))
    pieces = [memoryview(_number(len(header)) + header), *map(_bytes_of, arrays.values())]
    checksum = zlib.crc32(name.encode())
    for chunk in _cut(pieces, chunk_bytes):
        for piece in chunk:
            checksum = zlib.crc32(piece, checksum)
        yield b"".join([*chunk, _number(checksum)])


def deserialize(
    name: str, chunks: Iterable[bytes | None], notes_type: Any = Any
) -> tuple[Arrays, Any]:
    """Return the writable arrays and the notes, taking no more chunks than they need.

    Raises `DamagedError` unless the chunks are whole and well formed. Whether the arrays make a
    model is for the method to check.
    """
    stream = _Stream(name, iter(chunks))
    header = stream.header(notes_type)
    arrays = {}
    for label, dtype, shape in header.arrays:
        if dtype not in _DTYPES:
            raise DamagedError(f"{name} holds something other than numbers")
        arrays[label] = stream.array(shape, dtype)
    if stream.unread or len(arrays) < len(header.arrays):
        raise DamagedError(f"{name} holds more than its header lists")
    return arrays, header.notes


def deserialize_notes(name: str, chunks: Iterable[bytes | None], notes_type: Any) -> Any:
    """Return the notes alone, from the first chunks."""
    return _Stream(name, iter(chunks)).header(notes_type).notes


def size_of(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


class _Stream:
    def __init__(self, name: str, chunks: Iterator[bytes | None]) -> None:
        self._name = name
        self._chunks = chunks
        self._checksum = zlib.crc32(name.encode())
        self.unread = memoryview(b"")

    def take(self, size: int) -> Iterator[memoryview]:
        """Yield the next `size` bytes in pieces."""
        while size:
            self.unread = self.unread or self._next_chunk()
            piece, self.unread = self.unread[:size], self.unread[size:]
            size -= len(piece)
            yield piece

    def header(self, notes_type: Any) -> _Header[Any]:
        length = int.from_bytes(b"".join(self.take(_NUMBER_BYTES)), "little")
        document = b"".join(self.take(length))
        try:
            return msgspec.json.decode(document, type=_Header[notes_type])
        except (ValueError, RecursionError) as error:
            raise DamagedError(f"the header of {self._name} is malformed: {error}") from error

    def array(self, shape: list[int], dtype: str) -> NDArray[Any]:
        pieces = self.take(math.prod(shape) * np.dtype(dtype).itemsize)
        try:
            array = np.empty(shape, dtype)
        except ValueError as error:
            raise DamagedError(f"{self._name} has an array of shape {shape}") from error
        except MemoryError:
            sum(map(len, pieces))  # If the bytes are missing, the shape is at fault, not the host.
            raise
        target = _bytes_of(array)
        for piece in pieces:
            target[: len(piece)] = piece
            target = target[len(piece) :]
        return array

    def _next_chunk(self) -> memoryview:
        chunk = next(self._chunks, None)
        if chunk is None:
            raise DamagedError(f"a chunk of {self._name} is missing or garbled")
        payload = memoryview(chunk)[:-_NUMBER_BYTES]
        self._checksum = zlib.crc32(payload, self._checksum)
        if chunk[-_NUMBER_BYTES:] != _number(self._checksum):
            raise DamagedError(f"a chunk of {self._name} fails its checksum")
        return payload


def _cut(pieces: Iterable[memoryview], chunk_bytes: int) -> Iterator[list[memoryview]]:
    chunk: list[memoryview] = []
    free = chunk_bytes
    for piece in pieces:
        while piece:
            chunk.append(piece[:free])
            piece, free = piece[free:], free - len(chunk[-1])
            if not free:
                yield chunk
                chunk, free = [], chunk_bytes
    if chunk:
        yield chunk


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _number(value: int) -> bytes:
    return value.to_bytes(_NUMBER_BYTES, "little")
