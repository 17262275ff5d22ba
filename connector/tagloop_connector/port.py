"""What the connector needs of a service, such as a tracker or a forum.

Every call may raise `ServiceError`. Times are epoch seconds, by the service's clock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True)
class Post:
    """A question as its service shows it."""

    id: str  # decimal digits; a later question has a greater number
    title: str
    body: str | None  # None in a listing that leaves bodies out
    url: str
    tags: tuple[str, ...]
    is_open: bool
    created: float
    updated: float
    source: Any = None  # whatever the service's own code needs in order to write to it


class Listing(NamedTuple):
    """One page of a service's questions."""

    posts: list[Post]
    next_page: str | None  # None on the last page
    left_out: Sequence[str] = ()  # the ids of those that are not public


class TagChange(NamedTuple):
    tag: str
    added: bool
    account: str
    is_bot: bool  # as far as the service says so
    at: float


@dataclass(frozen=True)
class Edit:
    """Tags to add to a question and to remove from it, as the service spells them."""

    add: Sequence[str] = field(default_factory=list)
    remove: Sequence[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.add or self.remove)

    def __str__(self) -> str:
        parts = (("add", self.add), ("remove", self.remove))
        return " and ".join(f"{verb} {', '.join(tags)}" for verb, tags in parts if tags)


class Service(Protocol):
    address: str  # names the repository or the forum, in logs and in the store
    sweep_pages: int  # how many pages of the whole listing it can spare at each poll
    logs_every_change: bool  # if not, a change that it does not account for is a person's

    def check(self) -> None:
        """Raise unless the token can read the questions."""

    def listing(self, page: str, since: float | None = None) -> Listing:
        """List all questions, newest first, or at least those updated `since` a time.

        The first page is "".
        """

    def fetch(self, id: str) -> Post | None:
        """Return the whole question, or None if it is deleted, has moved away or is not public.

        To a token that has lost its access every question seems gone, so that must raise.
        """

    def tag_changes(self, post: Post) -> list[TagChange]:
        """Who has changed the tags of a fetched question, oldest first."""

    def known_tags(self) -> list[str]:
        """The tags that exist and may be added."""

    def next_edit(self, post: Post, edit: Edit) -> Edit:
        """As much of an edit as one request can make without touching any other tag."""

    def write(self, post: Post, edit: Edit) -> None:
        """Make an edit that `next_edit` returned, with one request."""

    def question_in(self, webhook: Mapping[str, Any]) -> object:
        """The id of the question that a webhook is about, if any."""
