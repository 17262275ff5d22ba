"""A question's title and body as one Zstandard frame."""

import threading

import zstandard

from tagloop.ledger.primer import PRIMER, STATISTICS

_SEPARATOR = b"\xff"  # never part of UTF-8
_FRAMES = zstandard.FORMAT_ZSTD1_MAGICLESS
_SHORT = 300  # bytes, too few to pay for statistics of their own
_GOOD_RATIO = 0.58


class _Codec(threading.local):
    def __init__(self) -> None:
        parameters = zstandard.ZstdCompressionParameters.from_level(
            1, min_match=6, source_size=4096, dict_size=len(PRIMER), format=_FRAMES
        )
        english = zstandard.ZstdCompressionDict(STATISTICS + PRIMER)
        any_text = zstandard.ZstdCompressionDict(PRIMER, zstandard.DICT_TYPE_RAWCONTENT)
        for dictionary in (english, any_text):
            dictionary.precompute_compress(compression_params=parameters)
        self.compress_english, self.compress_any = (
            zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress
            for dictionary in (english, any_text)
        )
        self.expand = zstandard.ZstdDecompressor(english, format=_FRAMES).decompress  # reads both


_codec = _Codec()


def compress_text(title: str, body: str) -> bytes:
    text = title.encode() + _SEPARATOR + body.encode()
    compressed = _codec.compress_english(text)
    if len(text) < _SHORT or len(compressed) < _GOOD_RATIO * len(text):
        return compressed
    return min(compressed, _codec.compress_any(text), key=len)


def expand_text(text: bytes) -> tuple[str, str]:
    if not text:
        return "", ""
    title, _, body = _codec.expand(text).partition(_SEPARATOR)
    return title.decode(), body.decode()
