"""A question's content, and questions as the models see them."""

from collections.abc import Sequence
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace


class Text(Protocol):
    """Anything with a title and a body."""

    @property
    def title(self) -> str: ...

    @property
    def body(self) -> str: ...


class Tagged(Text, Protocol):
    """A question with its confirmed tags, which a model is given as their keys."""

    @property
    def tags(self) -> Sequence[str]: ...


class Content(Struct, frozen=True, kw_only=True, gc=False):
    """What a site says about a question, apart from its tags. None is a field that was left out.

    Events, changes to the ledger, backups and replays all pass this value on whole.
    """

    title: Annotated[str | None, Meta(examples=["Why did my bread collapse?"])] = None
    body: Annotated[str | None, Meta(description="HTML, Markdown or plain text.")] = None
    url: Annotated[str | None, Meta(description="Its page; ignored unless http or https.")] = None

    def given(self) -> dict[str, Any]:
        """The fields that were not left out, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def has_text(self) -> bool:
        title, body = self.title, self.body
        return bool((title and not title.isspace()) or (body and not body.isspace()))

    def as_text(self) -> Text:
        """The content for a model, to which a missing title or body is an empty one."""
        if self.title is None or self.body is None:
            self = replace(self, title=self.title or "", body=self.body or "")
        return self  # type: ignore[return-value]


CONTENT_FIELDS = Content.__struct_fields__
NO_CONTENT = Content()


class Question(Content, frozen=True, gc=False):
    """A whole question: content in which the text is never left out, and tags."""

    title: str
    body: str = ""
    tags: tuple[str, ...] = ()


class Identified(Question, frozen=True, kw_only=True, gc=False):
    """A question with its id, by which a model can later point to it."""

    id: str


def with_tags(question: Tagged, tags: tuple[str, ...]) -> Tagged:
    """The same question with other tags."""
    if tags == question.tags:
        return question
    if isinstance(question, Question):
        return replace(question, tags=tags)
    return Question(question.title, question.body, tags)
