"""Tag rules: what a site says about its tags, and how a model's answers come to obey that."""

from tagloop.rules.rules import AT_MOST_ONE, EXACTLY_ONE, NO_RULES, Rules

__all__ = ["AT_MOST_ONE", "EXACTLY_ONE", "NO_RULES", "Rules"]
