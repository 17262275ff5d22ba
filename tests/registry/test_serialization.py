import random
import tracemalloc
import zlib
from collections import Counter

import numpy as np
import orjson
import pytest

from tagloop.errors import DamagedError
from tagloop.registry.serialization import CHUNK_BYTES, deserialize, serialize

ARRAYS = {
    "odd": np.arange(7, dtype=np.uint8),
    "table": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "strided": np.arange(20).reshape(4, 5).T,
    "empty": np.zeros((0, 3), np.int32),
    "scalar": np.array(2.5),
    "flags": np.array([True, False]),
}


@pytest.mark.parametrize("chunk_bytes", [1, 7, 64, 10**6])
def test_arrays_come_back_equal_writable_and_aligned(chunk_bytes):
    arrays, notes = deserialize("part", serialize("part", ARRAYS, {"note": "é"}, chunk_bytes))
    assert notes == {"note": "é"}
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.writeable and array.flags.aligned


def test_any_flipped_lost_or_swapped_chunk_is_noticed():
    chunks = list(serialize("part", ARRAYS, chunk_bytes=50))
    for place, chunk in enumerate(chunks):
        flipped = [
            chunk[:at] + bytes([chunk[at] ^ 1]) + chunk[at + 1 :] for at in range(len(chunk))
        ]
        for wrong in [*flipped, None, b"x", chunk[:-1], chunks[place - 1]]:
            with pytest.raises(DamagedError):
                deserialize("part", [*chunks[:place], wrong, *chunks[place + 1 :]])
    with pytest.raises(DamagedError):
        deserialize("another part", chunks)


def test_objects_are_never_stored():
    with pytest.raises(TypeError, match="not numbers"):
        list(serialize("part", {"names": np.array(["a", None])}))


def test_a_round_trip_makes_one_copy_only():
    large = np.ones(30 << 20, np.uint8)  # tracing would count a larger one's unused room
    tracemalloc.start()
    try:
        deserialize("part", serialize("part", {"large": large}))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert large.nbytes <= peak < large.nbytes + 4 * CHUNK_BYTES


def with_checksum(header, payload=b"", length=None):
    stream = (len(header) if length is None else length).to_bytes(4, "little") + header + payload
    return [stream + zlib.crc32(stream, zlib.crc32(b"part")).to_bytes(4, "little")]


@pytest.mark.parametrize(
    "arrays",
    [
        [["a", "<i4", [2**35, 2**20]]],
        [["a", "<i4", [2**35, 2**35, 0]]],
        [["a", "<i4", [2**33]]],
        [["a", "<i4", [10**18, 0]]],
        [["a", "<i4", [-2]]],
        [["a", "<i4", [1] * 99]],
        [["a", "<i4", [1]]],
        [["a", "<i4", [1]], ["a", "<i4", [1]]],
        [["a", ">i4", [2]]],
        [["a", "O", [1]]],
        [["a", "i4,i4", [1]]],
    ],
)
def test_an_absurd_array_with_a_valid_checksum_is_damage(arrays):
    with pytest.raises(DamagedError):
        deserialize("part", with_checksum(orjson.dumps({"notes": 0, "arrays": arrays}), bytes(8)))


def test_any_header_with_a_valid_checksum_loads_or_is_damage():
    rng = random.Random(0)
    good = b'{"notes":null,"arrays":[["a","<i4",[2,3]],["b","|u1",[5]]]}'
    junk = [
        b"",
        b"-",
        b"9" * 9,
        b"9" * 30,
        b"[" * 5000,
        b'"',
        b"null",
        b"1.5",
        b"\xff",
        b",0",
        b"{}",
    ]
    outcomes = Counter()
    for _ in range(3000):
        header = good
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(header))
            header = header[:at] + rng.choice(junk) + header[at + rng.randrange(3) :]
        length = rng.choice([None] * 9 + [rng.randrange(2**32)])
        try:
            arrays, _ = deserialize("part", with_checksum(header, bytes(29), length))
            assert sum(array.nbytes for array in arrays.values()) == 29
            outcomes["loaded"] += 1
        except DamagedError:
            outcomes["damaged"] += 1
    assert min(outcomes["loaded"], outcomes["damaged"]) > 500
