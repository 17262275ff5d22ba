"""A question's title and body as one Zstandard frame.

The dictionary holds phrases that are common in questions, for a short text to refer back to. It is
part of the store's format: with one byte changed, stored text no longer expands. A dictionary
trained on a site would compress better, but would keep pieces of deleted questions.
"""

import hashlib
import threading
from importlib.resources import files

import zstandard

_DICTIONARY = files("tagloop.ledger").joinpath("questions.zstd-dict").read_bytes()
_DICTIONARY_SHA256 = "fe24db2fccd36b7aa6d65625c0d30b794952f12bd4417a506c7db6194fe1c981"
if hashlib.sha256(_DICTIONARY).hexdigest() != _DICTIONARY_SHA256:
    raise ImportError("tagloop/ledger/questions.zstd-dict has been changed; reinstall tagloop")
# Before the phrases stand entropy tables for English with markup, which spare a short text from
# storing its own. `zstandard.train_dictionary` made them from our example history and docs.
_PHRASES = _DICTIONARY[148:]

_SEPARATOR = b"\xff"  # never part of UTF-8
_FRAMES = zstandard.FORMAT_ZSTD1_MAGICLESS
_SHORT = 300  # bytes, too few to pay for entropy tables of their own
_GOOD_RATIO = 0.7  # A text that does worse, as one in another script does, tries its own tables.


class _Codec(threading.local):
    def __init__(self) -> None:
        parameters = zstandard.ZstdCompressionParameters.from_level(
            1, min_match=6, source_size=4096, dict_size=len(_PHRASES), format=_FRAMES
        )
        english = zstandard.ZstdCompressionDict(_DICTIONARY)
        any_text = zstandard.ZstdCompressionDict(_PHRASES, zstandard.DICT_TYPE_RAWCONTENT)
        for dictionary in (english, any_text):
            dictionary.precompute_compress(compression_params=parameters)
        self.compress_english, self.compress_any = (
            zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress
            for dictionary in (english, any_text)
        )
        self.expand = zstandard.ZstdDecompressor(english, format=_FRAMES).decompress  # reads both


_codec = _Codec()


def compress_text(title: str, body: str) -> bytes:
    text = _SEPARATOR.join((title.encode(), body.encode()))
    compressed = _codec.compress_english(text)
    if len(text) < _SHORT or len(compressed) < _GOOD_RATIO * len(text):
        return compressed
    return min(compressed, _codec.compress_any(text), key=len)


def text_size(text: bytes) -> int:
    """How many bytes a text has once it is expanded. This reads only the frame's header."""
    return zstandard.get_frame_parameters(text, _FRAMES).content_size if text else 0


def expand_text(text: bytes) -> tuple[str, str]:
    if not text:
        return "", ""
    title, _, body = _codec.expand(text).partition(_SEPARATOR)
    return title.decode(), body.decode()
