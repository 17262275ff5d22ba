import random

from tagloop.registry.blobs import compress_chunk, expand_chunk


def test_a_stored_chunk_is_smaller_and_no_damage_to_it_raises():
    generator = random.Random(0)
    chunk = bytes(generator.choices(range(4), k=400))
    stored = compress_chunk(chunk)
    assert len(stored) < len(chunk) / 2 and expand_chunk(stored) == chunk
    for at in range(len(stored)):
        assert expand_chunk(stored[:at]) != chunk
        assert expand_chunk(stored[:at] + bytes([stored[at] ^ 255]) + stored[at + 1 :]) != chunk
