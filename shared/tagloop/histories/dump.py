"""`Posts.xml` of the Stack Exchange data dump."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from tagloop.histories.fields import RawRow, UnreadableFileError
from tagloop.histories.limits import RowLimit
from tagloop.histories.skipped import Skipped
from tagloop.histories.source import Source

CHUNK_CHARACTERS = 1 << 20

# Posts quote control characters, such as a terminal's colour codes, and XML 1.0 forbids them.
_CONTROL_REFERENCE = re.compile(
    rb"&#(x0*([0-8BCEF]|1[0-9A-F]|FFF[EF])|0*([0-8]|1[124-9]|2[0-9]|3[01]|6553[45]));",
    re.IGNORECASE,
)
_CONTROL_TO_SPACE = bytes(
    32 if byte < 32 and byte not in b"\t\n\r" else byte for byte in range(256)
)


def read(source: Source, skipped: Skipped) -> Iterator[RawRow]:
    parser = expat.ParserCreate("utf-8")  # as it is fed below, whatever the file declares
    records: list[RawRow] = []
    limit, open_elements = RowLimit(), []

    def collect(element: str, attributes: dict[str, str]) -> None:
        open_elements.append(element)
        limit.check_depth(len(open_elements))
        if element == "row":
            records.append(RawRow(parser.CurrentLineNumber, attributes))

    def refuse_entities(*_: object) -> None:
        raise UnreadableFileError("it declares XML entities, which a data dump never does")

    parser.StartElementHandler = collect
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entities
    with source.text() as file:
        try:
            while chunk := file.read(CHUNK_CHARACTERS) + file.readline(CHUNK_CHARACTERS):
                data = limit.add(chunk).encode().translate(_CONTROL_TO_SPACE)
                parser.Parse(_CONTROL_REFERENCE.sub(b" ", data))
                if records:
                    limit.start(parser.CurrentLineNumber)
                yield from records
                records.clear()
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise UnreadableFileError(f"not valid XML, or cut short: {error}") from error
    yield from records
