"""Tags as people write them: how they are compared, matched by patterns, and spelt."""

from tagloop.tags.keys import clean_tags, tag_key, tag_keys
from tagloop.tags.patterns import TagSet, is_pattern
from tagloop.tags.spellings import Spellings

__all__ = ["Spellings", "TagSet", "clean_tags", "is_pattern", "tag_key", "tag_keys"]
