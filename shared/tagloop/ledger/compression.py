"""A question's title and body as one Zstandard frame."""

import threading

import zstandard

_SEPARATOR = b"\xff"  # never part of UTF-8
_FRAMES = zstandard.FORMAT_ZSTD1_MAGICLESS


class _Codec(threading.local):
    def __init__(self) -> None:
        parameters = zstandard.ZstdCompressionParameters.from_level(
            1, format=_FRAMES, write_content_size=True
        )
        self.compress = zstandard.ZstdCompressor(compression_params=parameters).compress
        self.expand = zstandard.ZstdDecompressor(format=_FRAMES).decompress


_codec = _Codec()


def compress_text(title: str, body: str) -> bytes:
    return _codec.compress(title.encode() + _SEPARATOR + body.encode())


def expand_text(text: bytes) -> tuple[str, str]:
    if not text:
        return "", ""
    title, _, body = _codec.expand(text).partition(_SEPARATOR)
    return title.decode(), body.decode()
