"""A question's title and body as one Zstandard frame."""

import threading

import zstandard

from tagloop.ledger.primer import PRIMER

_SEPARATOR = b"\xff"  # never part of UTF-8
_FRAMES = zstandard.FORMAT_ZSTD1_MAGICLESS


class _Codec(threading.local):
    def __init__(self) -> None:
        parameters = zstandard.ZstdCompressionParameters.from_level(
            1, source_size=4096, dict_size=len(PRIMER), format=_FRAMES
        )
        primer = zstandard.ZstdCompressionDict(PRIMER, zstandard.DICT_TYPE_RAWCONTENT)
        primer.precompute_compress(compression_params=parameters)
        compressor = zstandard.ZstdCompressor(dict_data=primer, compression_params=parameters)
        self.compress = compressor.compress
        self.expand = zstandard.ZstdDecompressor(primer, format=_FRAMES).decompress


_codec = _Codec()


def compress_text(title: str, body: str) -> bytes:
    return _codec.compress(title.encode() + _SEPARATOR + body.encode())


def expand_text(text: bytes) -> tuple[str, str]:
    if not text:
        return "", ""
    title, _, body = _codec.expand(text).partition(_SEPARATOR)
    return title.decode(), body.decode()
