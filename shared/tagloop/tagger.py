"""Tagging as a library, with no server."""

from collections.abc import Iterable, Mapping
from typing import Any

from tagloop import methods
from tagloop.asking import Ask
from tagloop.errors import InputError
from tagloop.events.fields import check_string, check_tag_list
from tagloop.methods.options import Options
from tagloop.questions import Question
from tagloop.rules import Rules
from tagloop.rules.model import RuledModel
from tagloop.suggestions import SUGGESTIONS, Prediction


class Tagger:
    """Suggests tags after the example of a tagged history.

    >>> tagger = Tagger.train([
    ...     {"title": "Why did my bread collapse?", "tags": ["bread"]},
    ...     {"title": "How long do I boil an egg?", "tags": ["eggs"]},
    ... ])
    >>> tagger.suggest([{"title": "My bread is too dense"}])[0].tags
    ['bread']
    """

    def __init__(self, model: RuledModel, max_tags: int = 5, *, reads_tags: bool = False) -> None:
        self.model = model
        self.max_tags = max_tags
        self._reads_tags = reads_tags

    @classmethod
    def train(
        cls,
        history: Iterable[Mapping[str, Any]],
        method: str = methods.DEFAULT,
        *,
        language: str = "english",
        max_tags: int = 5,
        **options: Any,
    ) -> "Tagger":
        """Learn from mappings with `title`, `body` and `tags`, oldest first.

        Questions without tags are passed over. `options` are the fields of `Options`.
        """
        if type(max_tags) is not int or max_tags < 1:
            raise InputError(f"max_tags: expected a whole number from 1, got {max_tags!r}")
        chosen = methods.method(method, language, Options.of(**options))
        model = RuledModel.train(chosen, _questions(history, with_tags=True), Rules())
        return cls(model, max_tags, reads_tags=options.get("count") == "true")

    def suggest(
        self,
        questions: Iterable[Mapping[str, Any]],
        *,
        limit: int = SUGGESTIONS,
        exclude: Iterable[str] = (),
        chosen: Iterable[str] = (),
    ) -> list[Prediction]:
        """One prediction for each mapping with a `title`, a `body` or both, in order.

        Each has up to `limit` suggestions, and none that matches `exclude`. The tags in `chosen`
        are those that the author has picked: they are left out, and count towards `max_tags`.
        """
        ask = Ask.checked(limit, exclude, chosen)
        batch = _questions(questions, with_tags=self._reads_tags)
        return self.model.predict(batch, self.max_tags, ask)


def _questions(records: Iterable[Mapping[str, Any]], *, with_tags: bool) -> list[Question]:
    if not isinstance(records, list) and isinstance(records, Mapping | str):
        raise InputError(f"expected a list of questions, got one {type(records).__name__}")
    questions: list[Question] = []
    for record in records:
        try:
            questions.append(_question(record, with_tags))
        except InputError as error:
            raise InputError(f"question {len(questions) + 1}: {error}") from None
    return questions


def _question(record: Mapping[str, Any], with_tags: bool) -> Question:
    """Nothing is stored, so an event's types are required here but not its limits."""
    try:
        title, body = record.get("title"), record.get("body")
    except AttributeError:
        raise InputError(f"expected a mapping, got {type(record).__name__}") from None
    if title is None and body is None:
        raise InputError("has neither title nor body")
    tags = record.get("tags") if with_tags else None
    return Question(
        check_string(title, "title") or "",
        check_string(body, "body") or "",
        () if tags is None else check_tag_list(tags),
    )
