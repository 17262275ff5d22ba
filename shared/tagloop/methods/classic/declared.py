"""Finding the declared tags that a question names, at a cost that follows the question."""

from collections.abc import Collection, Iterator, Sequence

from tagloop.questions import Question
from tagloop.text.words import words

type Phrase = tuple[str, ...]


class TagNames:
    def __init__(self, tags: Collection[str], stemmer: str | None) -> None:
        # Every start of a name is a key, so a search stops at the first word that leads nowhere.
        self._tags: dict[Phrase, list[str]] = {}
        ordered = sorted(tags)
        stems = words(list(map(Question, ordered)), stemmer)
        for tag, (name, _) in zip(ordered, stems, strict=True):
            for length in range(1, len(name)):
                self._tags.setdefault(tuple(name[:length]), [])
            if name:
                self._tags.setdefault(tuple(name), []).append(tag)

    def __bool__(self) -> bool:
        return bool(self._tags)

    def found_in(self, stems: Sequence[str]) -> Iterator[str]:
        """The tags whose words all occur, side by side and in order."""
        for start in range(len(stems)):
            for end in range(start + 1, len(stems) + 1):
                tags = self._tags.get(tuple(stems[start:end]))
                if tags is None:
                    break
                yield from tags
