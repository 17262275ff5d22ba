"""A history's bytes, which can be read more than once."""

import gzip
import io
import json
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

GZIP_MAGIC = b"\x1f\x8b"


def unzipped(file: io.BufferedReader) -> io.BufferedIOBase:
    if file.peek(2).startswith(GZIP_MAGIC):
        return io.BufferedReader(gzip.GzipFile(fileobj=file), 1 << 18)
    return file


class Source:
    """A file, plain or gzipped. `-` is standard input."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._is_stdin = str(path) == "-"
        self.name = "standard input" if self._is_stdin else str(path)

    @contextmanager
    def binary(self) -> Iterator[BinaryIO]:
        if self._is_stdin:
            self._spool(sys.stdin.buffer)
        elif self._path.is_fifo():
            with self._path.open("rb") as pipe:
                self._spool(pipe)
        with self._path.open("rb") as file:
            yield cast(BinaryIO, unzipped(file))

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """The text, with every kind of line end as a line feed."""
        with self.binary() as file:
            encoding = json.detect_encoding(file.read(4))
        with self.binary() as file, io.TextIOWrapper(file, encoding) as text:
            yield text

    def modified(self) -> float:
        """When the file was last written, in epoch seconds."""
        return self._path.stat().st_mtime

    def size(self) -> int:
        return self._path.stat().st_size

    @contextmanager
    def replacement(self) -> Iterator[BinaryIO]:
        """A temporary file to write, which is read in place of this one from then on."""
        with tempfile.NamedTemporaryFile(prefix="tagloop-", delete=False) as copy:
            weakref.finalize(self, os.unlink, copy.name)
            yield cast(BinaryIO, copy.file)
        if not self._is_stdin and self._path.is_file():
            os.utime(copy.name, (self.modified(),) * 2)
        self._path, self._is_stdin = Path(copy.name), False

    def _spool(self, pipe: BinaryIO) -> None:
        # A pipe gives its bytes once, but format and conventions are found by looking ahead.
        with self.replacement() as copy:
            shutil.copyfileobj(pipe, copy)
