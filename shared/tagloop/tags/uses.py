"""Tags in the order of their uses, which is kept as the uses change."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping


class TagUses(Mapping[str, int]):
    """For each key, its number of questions. It iterates commonest first, and then by key.

    >>> uses = TagUses({"css": 1, "js": 2})
    >>> uses.put("c", 2), uses.put("css", None)
    (None, None)
    >>> dict(uses)
    {'c': 2, 'js': 2}
    """

    def __init__(self, uses: Mapping[str, int]) -> None:
        self._uses = dict(uses)
        self._order = sorted((-count, key) for key, count in self._uses.items())
        self._key_set: frozenset[str] | None = None

    @property
    def key_set(self) -> frozenset[str]:
        if self._key_set is None:
            self._key_set = frozenset(self._uses)
        return self._key_set

    def put(self, key: str, uses: int | None) -> None:
        """None takes the key out."""
        if (key in self._uses) != (uses is not None):
            self._key_set = None
        if key in self._uses:
            del self._order[bisect_left(self._order, (-self._uses.pop(key), key))]
        if uses is not None:
            self._uses[key] = uses
            insort(self._order, (-uses, key))

    def __getitem__(self, key: str) -> int:
        return self._uses[key]

    def __contains__(self, key: object) -> bool:
        return key in self._uses

    def __iter__(self) -> Iterator[str]:
        return (key for _, key in self._order)

    def __len__(self) -> int:
        return len(self._uses)
