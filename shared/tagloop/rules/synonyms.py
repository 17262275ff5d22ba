"""Following synonyms to the tag that they are counted as."""

from collections.abc import Callable, Iterable, Mapping

from tagloop.errors import InputError
from tagloop.tags import tag_key


def chain_ends(synonyms: Mapping[str, str]) -> dict[str, str]:
    """For the key of each merged tag, the key at the end of its chain of synonyms.

    >>> chain_ends({"JS": "ecmascript", "ecmascript": "JavaScript", "cafe": "Café"})
    {'js': 'javascript', 'ecmascript': 'javascript'}
    """
    return _follow(synonyms, tag_key)[0]


def check_no_cycle(
    synonyms: Mapping[str, str], tags: Iterable[str], key_of: Callable[[str], str] = tag_key
) -> None:
    """Raise an `InputError` if one of the tags is part of a cycle of synonyms."""
    keys = set(map(key_of, tags))
    for cycle in _follow(synonyms, key_of)[1]:
        if not keys.isdisjoint(cycle):
            raise InputError(f"synonyms cannot form a cycle: {' -> '.join([*cycle, cycle[0]])}")


def _follow(
    synonyms: Mapping[str, str], key_of: Callable[[str], str]
) -> tuple[dict[str, str], list[list[str]]]:
    """The chains' ends, and the cycles.

    Release 0.1 told accented tags apart, so its synonyms can form a cycle of keys. All tags of
    such a cycle are counted as its least key.
    """
    pairs = ((key_of(tag), key_of(target)) for tag, target in synonyms.items())
    targets = {key: target for key, target in pairs if key != target}
    ends: dict[str, str] = {}
    cycles = []
    for key in targets:
        path: dict[str, None] = {}
        while key in targets and key not in ends and key not in path:
            path[key] = None
            key = targets[key]
        if key in path:
            cycles.append(list(path)[list(path).index(key) :])
            key = min(cycles[-1])
        ends.update(dict.fromkeys(path, ends.get(key, key)))
    return {key: end for key, end in ends.items() if key != end}, cycles
