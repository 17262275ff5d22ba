"""A repository's issues on GitHub."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar
from urllib.parse import quote

from msgspec import Struct

from tagloop_connector.client import Client, parse
from tagloop_connector.port import Edit, Post, TagChange
from tagloop_connector.services.tracker import Account, Label, Tracker

_FULL_PAGES = "per_page=100"


class IssueEvent(Struct):
    event: str
    created_at: datetime
    actor: Account | None = None
    label: Label | None = None


class GitHub(Tracker):
    sweep_pages = 3
    opening_seconds = 2
    all_issues: ClassVar[Mapping[str, object]] = {
        "state": "all",
        "sort": "created",
        "direction": "desc",
        "per_page": 100,
    }

    def __init__(self, client: Client, repository: str) -> None:
        super().__init__(client, "", repository)
        client.authorize(
            lambda token: {
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )

    def known_tags(self) -> list[str]:
        pages = self._pages(f"{self._path}/labels", _FULL_PAGES)
        labels = [label for page in pages for label in parse(page, list[Label])]
        return [label.name for label in labels if not label.archived_at]

    def write(self, post: Post, edit: Edit) -> None:
        labels = f"{post.source.url}/labels"
        if edit.add:
            self._client.write("POST", labels, {"labels": edit.add})
        else:
            self._client.write("DELETE", f"{labels}/{quote(edit.remove[0], safe='')}")

    def _label_events(self, post: Post) -> list[TagChange]:
        return [
            TagChange(
                event.label.name,
                event.event == "labeled",
                event.actor.login if event.actor else "",
                not event.actor or event.actor.type == "Bot",
                event.created_at.timestamp(),
            )
            for page in self._pages(f"{self._path}/issues/{post.id}/events", _FULL_PAGES)
            for event in parse(page, list[IssueEvent])
            if event.label and event.event in ("labeled", "unlabeled")
        ]
