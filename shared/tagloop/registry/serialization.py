"""Arrays as a stream of checksummed chunks, made and read without a second copy of the whole."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from tagloop.errors import DamagedError
from tagloop.methods.interface import Arrays
from tagloop.room import with_room

CHUNK_BYTES = 2 << 20
_NUMBER_BYTES = 4
_NUMERIC_KINDS = "biuf"


def serialize(
    name: str, arrays: Arrays, notes: Any = None, chunk_bytes: int = CHUNK_BYTES
) -> Iterator[bytes]:
    """Cut a header (JSON `notes`, types, shapes) and the arrays' bytes into chunks.

    Each chunk ends in a checksum of `name` and all before it, so it is valid in one place only.
    """
    for label, array in arrays.items():
        if array.dtype.kind not in _NUMERIC_KINDS:
            raise TypeError(f"array {label} holds {array.dtype}, not numbers")
    shapes = [(label, array.dtype.str, array.shape) for label, array in arrays.items()]
    header = orjson.dumps({"notes": notes, "arrays": shapes})
    pieces = [memoryview(_number(len(header)) + header), *map(_bytes_of, arrays.values())]
    checksum = zlib.crc32(name.encode())
    for chunk in _cut(pieces, chunk_bytes):
        for piece in chunk:
            checksum = zlib.crc32(piece, checksum)
        yield b"".join([*chunk, _number(checksum)])


def deserialize(name: str, chunks: Iterable[bytes | None]) -> tuple[Arrays, Any]:
    """The (writable) arrays and the notes. Takes no more chunks than it needs."""
    stream = _Stream(name, iter(chunks))
    header = orjson.loads(stream.read(int.from_bytes(stream.read(_NUMBER_BYTES), "little")))
    arrays = {}
    for label, dtype, shape in header["arrays"]:
        if np.dtype(dtype).kind not in _NUMERIC_KINDS:
            raise DamagedError(f"{name} holds something other than numbers")
        arrays[label] = with_room(shape, dtype)
        stream.read_into(_bytes_of(arrays[label]))
    return arrays, header["notes"]


def size_of(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


class _Stream:
    def __init__(self, name: str, chunks: Iterator[bytes | None]) -> None:
        self._name = name
        self._chunks = chunks
        self._checksum = zlib.crc32(name.encode())
        self._unread = memoryview(b"")

    def read(self, size: int) -> bytearray:
        target = bytearray(size)
        self.read_into(memoryview(target))
        return target

    def read_into(self, target: memoryview) -> None:
        while target:
            if not self._unread:
                self._unread = self._next_chunk()
            size = min(len(target), len(self._unread))
            target[:size] = self._unread[:size]
            target, self._unread = target[size:], self._unread[size:]

    def _next_chunk(self) -> memoryview:
        chunk = next(self._chunks, None)
        if chunk is None:
            raise DamagedError(f"a chunk of {self._name} is missing")
        payload = memoryview(chunk)[:-_NUMBER_BYTES]
        self._checksum = zlib.crc32(payload, self._checksum)
        if chunk[-_NUMBER_BYTES:] != _number(self._checksum):
            raise DamagedError(f"a chunk of {self._name} fails its checksum")
        return payload


def _cut(pieces: Iterable[memoryview], chunk_bytes: int) -> Iterator[list[memoryview]]:
    chunk: list[memoryview] = []
    room = chunk_bytes
    for piece in pieces:
        while piece:
            chunk.append(piece[:room])
            piece, room = piece[room:], room - len(chunk[-1])
            if not room:
                yield chunk
                chunk, room = [], chunk_bytes
    if chunk:
        yield chunk


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _number(value: int) -> bytes:
    return value.to_bytes(_NUMBER_BYTES, "little")
