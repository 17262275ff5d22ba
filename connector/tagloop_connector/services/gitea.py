"""A repository's issues on Gitea."""

from collections.abc import Mapping
from datetime import datetime
from itertools import count
from typing import ClassVar

from msgspec import Struct

from tagloop_connector.client import Client, parse
from tagloop_connector.port import Edit, Post, TagChange
from tagloop_connector.services.tracker import Account, Label, Tracker

_API = "/api/v1"
_PAGE_SIZE = 50


class TimelineEntry(Struct):
    type: str
    body: str  # for a label, "1" if it was added
    created_at: datetime
    user: Account | None = None
    label: Label | None = None


class Gitea(Tracker):
    sweep_pages = 10
    opening_seconds = 1
    all_issues: ClassVar[Mapping[str, object]] = {
        "state": "all",
        "type": "issues",
        "limit": _PAGE_SIZE,
    }

    def __init__(self, client: Client, repository: str) -> None:
        client.url = client.url.removesuffix(_API)
        super().__init__(client, _API, repository)
        client.authorize(lambda token: {"Authorization": f"token {token}"})
        self._organization = f"{_API}/orgs/{repository.partition('/')[0]}"
        self._labels: dict[str, Label] = {}

    def known_tags(self) -> list[str]:
        labels = []
        for owner in (self._organization, self._path):
            for number in count(1):
                path = f"{owner}/labels?limit={_PAGE_SIZE}&page={number}"
                if owner == self._path:
                    page = parse(self._client.get(path), list[Label])
                else:
                    page = self._client.get_if_allowed(path, list[Label]) or []
                if not page:
                    break
                labels += page
        self._labels = {label.name: label for label in labels if not label.is_archived}
        return list(self._labels)

    def next_edit(self, post: Post, edit: Edit) -> Edit:
        """Adding an exclusive label would remove the one that the issue has in the same scope."""
        if edit.remove:
            return super().next_edit(post, edit)
        taken = set(map(_scope, post.source.issue.labels or ()))
        add = []
        for tag in edit.add:
            scope = _scope(self._labels[tag])
            if scope is None or scope not in taken:
                add.append(tag)
                taken.add(scope)
        return Edit(add)

    def write(self, post: Post, edit: Edit) -> None:
        labels = f"{post.source.url}/labels"
        if edit.add:
            self._client.write("POST", labels, {"labels": [self._labels[t].id for t in edit.add]})
        else:
            ids = {label.name: label.id for label in post.source.issue.labels}
            self._client.write("DELETE", f"{labels}/{ids[edit.remove[0]]}")

    def _label_events(self, post: Post) -> list[TagChange]:
        # Without a page number the whole timeline comes. Its pages have no link to the next.
        reply = self._client.get(f"{self._path}/issues/{post.id}/timeline")
        return [
            TagChange(
                entry.label.name,
                entry.body == "1",
                entry.user.login if entry.user else "",
                not entry.user or entry.user.id < 0,  # Gitea Actions, or a deleted account
                entry.created_at.timestamp(),
            )
            for entry in parse(reply, list[TimelineEntry] | None) or ()  # type: ignore[arg-type]
            if entry.type == "label" and entry.label
        ]


def _scope(label: Label) -> str | None:
    return (label.name.rpartition("/")[0] or None) if label.exclusive else None
