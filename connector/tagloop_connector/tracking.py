"""What the connector remembers of a site and of each question. Tags in dicts are keys."""

import hashlib
import time

from msgspec import Struct

from tagloop_connector.port import Post

type Wanted = dict[str, bool]  # for each tag, whether the question is to have it

MAX_DECISIONS = 10  # how many of a question's latest decisions can be undone


class Bookmark(Struct, omit_defaults=True):
    """The connector's position in the service and on the bus."""

    address: str = ""
    history_end: int = 0  # the id of the newest question at the first run
    import_number: int = 0
    is_trained: bool = False  # whether the history has been read and learned
    since: float = 0.0  # where the next poll starts
    sweep: int = 0  # the number of the sweep that is under way; the first reads the history
    sweep_page: str = ""
    terms: str = ""  # the settings and rules under which the open questions were last asked
    model: str | None = None  # the model version at that time
    cursors: dict[str, str] = {}  # by topic


class PendingWrite(Struct, omit_defaults=True):
    """Tags that a prediction or a moderator wants on a question, or off it."""

    wanted: Wanted = {}
    decision: str | None = None  # None for a prediction
    undoes: str | None = None


class SentWrite(Struct):
    """A request that may or may not have reached the service."""

    wanted: Wanted
    changes: dict[str, int]  # how many changes of each tag the service had logged before it
    decision: str | None


class Tracked(Struct, omit_defaults=True):
    """One question, as the connector last saw it, with the writes that it awaits."""

    tags: tuple[str, ...] | None = None  # None until it is read, and while it is gone
    title: str = ""  # a digest, like `body`
    body: str = ""
    is_open: bool = False
    created: float = 0.0
    updated: float = 0.0
    read_at: float = 0.0  # by our own clock
    listed: float = 0.0  # its `updated` in the latest listing that had no bodies
    is_gone: bool = False  # whether the connector has deleted it from tagloop
    is_settled: bool = False  # whether it was tagged, or a person decided; either ends tagging
    own: tuple[str, ...] = ()  # the tags that predictions put on it
    writes: list[PendingWrite] = []
    sent: SentWrite | None = None
    undo: dict[str, Wanted] = {}  # for each decision, what would take back its writes

    def has_text_of(self, post: Post) -> bool:
        same_body = post.body is None or self.body == _digest(post.body + post.url)
        return same_body and self.title == _digest(post.title)

    def matches(self, post: Post) -> bool:
        same_tags = self.tags is not None and set(self.tags) == set(post.tags)
        return same_tags and self.is_open == post.is_open and self.has_text_of(post)

    def remember(self, post: Post) -> None:
        self.title, self.body = _digest(post.title), _digest((post.body or "") + post.url)
        self.tags, self.is_open = post.tags, post.is_open
        self.created, self.updated, self.read_at = post.created, post.updated, time.time()

    def forget_text(self) -> None:
        """Have the question sent to tagloop again when it is next read."""
        self.title = self.body = ""

    def decide(self, write: PendingWrite) -> None:
        """Queue a moderator's decision."""
        self.is_settled = True
        self.writes = [each for each in self.writes if each.decision is not None]
        self.writes.append(write)
        self.undo = dict(list(self.undo.items())[-MAX_DECISIONS:]) | {str(write.decision): {}}

    def note_written(self, tag: str, added: bool, decision: str | None) -> None:
        if self.writes and self.writes[0].decision == decision:
            self.writes[0].wanted.pop(tag, None)
        if decision is None:
            self.is_settled, self.own = True, (*self.own, tag)
        elif decision in self.undo:
            self.undo[decision][tag] = not added

    def yield_to_others(self, tag: str) -> None:
        """Someone else has changed a tag, so no earlier decision or undo may touch it."""
        for wanted in (*(write.wanted for write in self.writes), *self.undo.values()):
            wanted.pop(tag, None)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
