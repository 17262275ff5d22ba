"""Tag rules: blocked tags, synonyms, and tags declared before their first use."""

from tagloop.rules.rules import Rules
from tagloop.rules.stored import change_rules, read_rules

__all__ = ["Rules", "change_rules", "read_rules"]
