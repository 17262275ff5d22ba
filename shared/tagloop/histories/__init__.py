"""Reads a site's questions from the files that people have, with no flag for the format."""

from tagloop.histories.fields import RawRow
from tagloop.histories.history import History, oldest_first
from tagloop.histories.opening import open_histories, read_history
from tagloop.histories.rows import Row

__all__ = ["History", "RawRow", "Row", "oldest_first", "open_histories", "read_history"]
