"""Stems each distinct word once, and remembers its key."""

import numpy as np
import Stemmer

from tagloop.errors import InputError
from tagloop.kernels import Bounds, Bytes, Keys, inline, kernel
from tagloop.kernels.calling import specialized
from tagloop.kernels.intrinsics import prefetch
from tagloop.kernels.key_index import empty_slots, linear_probe, probe
from tagloop.text.characters import character_kinds
from tagloop.text.keys import TOP_BIT, form_keys, spell, stem_key
from tagloop.text.scan import scan

NO_STEMMING = "none"
_LONGEST_STEMMED = 64
_MAX_REMEMBERED = 500_000
_ROWS_EACH = 4  # at least; a search that must go on to the next row is mispredicted
_FORM, _STEM = range(2)  # columns of the hash table; a form of zero marks a free row
_WORDS_AHEAD = 48


def check_language(language: str) -> None:
    languages = [*Stemmer.algorithms(), NO_STEMMING]
    if language not in languages:
        raise InputError(f"unknown language {language!r}; choose from {', '.join(languages)}")


class Stems:
    """For one thread, since a stemmer is not thread-safe."""

    def __init__(self, language: str) -> None:
        check_language(language)
        self._stemmer = None if language == NO_STEMMING else Stemmer.Stemmer(language, 0)
        self._table, self._size, self._kinds = _empty_table(0), 0, character_kinds()
        # The kernels always get the same types from here, so they need not work them out each time.
        self._look_up = specialized(_look_up, self._table, b"", self._kinds)
        keys, new = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._learn = specialized(_learn, self._table, keys, new, b"")

    def spellings(self, lines: Bytes) -> list[str]:
        """The stems of the words that `spell` gave."""
        forms = lines.tobytes().decode().splitlines()
        if self._stemmer:
            for at, form in enumerate(forms):
                if len(form) <= _LONGEST_STEMMED:
                    forms[at] = self._stemmer.stemWord(form)
        return forms

    def keys(self, text: bytes) -> tuple[Keys, Bounds]:
        """The stems' keys for the words that `scan` finds."""
        if self._size > _MAX_REMEMBERED:
            self._table, self._size = _empty_table(0), 0
        keys, bounds, unknown = self._look_up(self._table, text, self._kinds)
        if unknown:
            new, lines = unknown
            stems = self.spellings(lines)
            self._size += len(stems)
            if _ROWS_EACH * self._size > len(self._table):
                self._table = _copy(self._table, _empty_table(self._size))
            self._learn(self._table, keys, new, "\n".join(stems).encode())
        return keys, bounds


def _empty_table(words: int) -> Keys:
    return np.zeros((_ROWS_EACH << max(words, 1000).bit_length(), 2), np.uint64)


@inline
def _ends_search(table: Keys, column: int, row: np.uint64, form: np.uint64) -> bool:
    return bool(table[row, column] == form or table[row, column] == 0)


# A form lies beside its stem, not in a `KeyIndex`, so that a word costs one cache line.
_row = linear_probe(_ends_search)


@kernel
def _look_up(
    table: Keys, joined: bytes, kinds: Bytes
) -> tuple[Keys, Bounds, tuple[Bounds, Bytes] | None]:
    """A word that the table lacks keeps its form's key. Also lists those, and spells each once."""
    text = np.frombuffer(joined, np.uint8)
    spans, bounds = scan(text, kinds, True)
    keys = form_keys(text, spans, bounds)
    new, count = np.empty(len(keys), np.int64), 0
    mask = np.uint64(len(table) - 1)
    for word in range(min(_WORDS_AHEAD, len(keys))):
        prefetch(table, keys[word] & mask)
    for word in range(len(keys)):
        prefetch(table, keys[np.uint64(min(word + _WORDS_AHEAD, len(keys) - 1))] & mask)
        row = _row(table, _FORM, keys[word])
        if table[row, _FORM] != 0:
            keys[word] = table[row, _STEM]
        elif keys[word] >= TOP_BIT:
            new[count], count = word, count + 1
    slots, distinct = empty_slots(count), 0
    for word in new[:count]:
        slot = probe(slots, keys, keys[word])
        if slots[slot] < 0:
            slots[slot] = word
            spans[distinct, 0], spans[distinct, 1] = spans[word, 0], spans[word, 1]
            distinct += 1
    return keys, bounds, (new[:count], spell(text, spans[:distinct])) if count else None


@kernel
def _learn(table: Keys, keys: Keys, new: Bounds, stems: bytes) -> None:
    lines, at = np.frombuffer(stems, np.uint8), 0
    for word in new:
        row = _row(table, _FORM, keys[word])
        if table[row, _FORM] == 0:
            table[row, _FORM] = keys[word]
            table[row, _STEM], at = stem_key(lines, at)
        keys[word] = table[row, _STEM]


@kernel
def _copy(table: Keys, larger: Keys) -> Keys:
    for old in range(len(table)):
        if table[old, _FORM] != 0:
            row = _row(larger, _FORM, table[old, _FORM])
            larger[row, _FORM], larger[row, _STEM] = table[old, _FORM], table[old, _STEM]
    return larger
