"""Tag rules: blocked tags, synonyms, and tags declared before their first use."""

from tagloop.rules.rules import Rules

__all__ = ["Rules"]
