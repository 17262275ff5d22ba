"""A tagger's file: a zip archive of settings, questions and arrays.

The first two are all that a rebuild needs, and keep their form in every release. The arrays only
save time, and are read only by a release whose model has the same signature.
"""

import io
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any, cast

import msgspec

from tagloop.errors import DamagedError, EncoderError, InputError
from tagloop.library.learner import Parts
from tagloop.methods.interface import Arrays, LiveMethod
from tagloop.questions import Question
from tagloop.registry.serialization import deserialize, serialize

FORMAT = 1
DESCRIPTION, QUESTIONS = "tagger.json", "questions.jsonl"
_CHUNK_BYTES, _CHECKSUM_BYTES = 1 << 20, 4
# What the checks of the archive, the JSON and the types raise between them.
_DAMAGE = (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError, KeyError, TypeError)


class Description(msgspec.Struct):
    method: str
    language: str
    max_tags: int
    options: dict[str, Any]
    columns: dict[str, list[str]]
    rules: dict[str, Any]
    questions: int
    format: int = FORMAT
    signature: str | None = None  # of the arrays, if there are any
    deltas: Annotated[int, msgspec.Meta(ge=0)] = 0
    moved: int = 0
    has_fit: bool = False
    encoder: str | None = None


def write(
    path: str | os.PathLike[str],
    description: Description,
    questions: list[Question],
    parts: Parts | None,
) -> None:
    arrays: dict[str, Arrays] = {}
    if parts:
        arrays = {"counts": parts.counts.dump(), "snapshot": parts.snapshot}
        arrays |= {f"delta-{number}": delta for number, delta in enumerate(parts.deltas)}
        arrays |= {} if parts.fit is None else {"fit": parts.fit}
        description = msgspec.structs.replace(
            description, deltas=len(parts.deltas), moved=parts.moved, has_fit="fit" in arrays
        )
    with _replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open(DESCRIPTION, "w") as member:
            member.write(json.dumps(msgspec.to_builtins(description), indent=1).encode())
        with archive.open(QUESTIONS, "w", force_zip64=True) as member:
            for question in questions:
                member.write(json.dumps(question.given()).encode() + b"\n")
        for name, group in arrays.items():
            with archive.open(f"arrays/{name}", "w", force_zip64=True) as member:
                member.writelines(serialize(name, group, chunk_bytes=_CHUNK_BYTES))


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole and on the disk."""
    path = path.resolve()
    partial_path = path.with_name(f".{path.name[:100]}.{secrets.token_hex(8)}.partial")
    try:
        with partial_path.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, partial_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


class SavedFile:
    """Reading a member to its end checks its checksum."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Without compression, what a file can make its reader hold follows the file's own size.
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise DamagedError("it is compressed, which a tagger's own file never is")
        document = json.loads(archive.read(DESCRIPTION))
        if (found := document["format"]) != FORMAT:
            raise InputError(f"it has format {found!r:.20}, not {FORMAT}: upgrade tagloop")
        self.description = msgspec.convert(document, Description)

    def questions(self) -> list[Question]:
        with self._archive.open(QUESTIONS) as member:
            # A member by itself looks for a line's end 512 bytes at a time.
            lines = io.BufferedReader(cast(io.RawIOBase, member), _CHUNK_BYTES)
            questions = [msgspec.convert(json.loads(line), Question) for line in lines]
        if len(questions) != self.description.questions:
            raise DamagedError("some of its questions are missing")
        return questions

    def parts(self, method: LiveMethod) -> Parts:
        description = self.description
        return Parts(
            method.load_counts(self._arrays("counts")),
            self._arrays("snapshot"),
            [self._arrays(f"delta-{number}") for number in range(description.deltas)],
            self._arrays("fit") if description.has_fit else None,
            description.moved,
        )

    def _arrays(self, name: str) -> Arrays:
        with self._archive.open(f"arrays/{name}") as member:
            chunks = iter(partial(member.read, _CHUNK_BYTES + _CHECKSUM_BYTES), b"")
            return deserialize(name, chunks)[0]


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[SavedFile]:
    """Whatever is wrong with the file's content is raised as an `InputError` that names it."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield SavedFile(archive)
        except EncoderError:
            raise
        except InputError as error:
            kind = DamagedError if isinstance(error, DamagedError) else InputError
            raise kind(f"{path}: {error}") from error
        except _DAMAGE as error:
            raise DamagedError(f"{path}: not a saved tagger, or a damaged one: {error}") from error
