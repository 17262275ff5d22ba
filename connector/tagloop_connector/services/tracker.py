"""What GitHub and Gitea have in common, which is most of their API for issues."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import urlencode, urlsplit

from msgspec import Struct
from requests import Response

from tagloop.errors import InputError
from tagloop_connector.client import Client, ServiceError, parse
from tagloop_connector.port import Edit, Listing, Post, TagChange


class Account(Struct):
    login: str
    id: int = 0
    type: str = "User"


class Label(Struct):
    name: str
    id: int = 0
    exclusive: bool = False
    is_archived: bool = False
    archived_at: str | None = None


class Issue(Struct):
    number: int
    title: str
    state: str
    html_url: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    labels: list[Label] | None = None
    user: Account | None = None
    pull_request: Any = None


class Fetched(Struct):
    issue: Issue
    url: str  # after any redirect, which makes it the one to write to


class Tracker:
    logs_every_change = True
    # The labels that an issue is opened with are logged as its author's, this much later at most.
    opening_seconds: ClassVar[float]
    all_issues: ClassVar[Mapping[str, object]]  # the query that lists them, newest first

    def __init__(self, client: Client, api: str, repository: str) -> None:
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", repository):
            raise InputError(f"--repository: expected OWNER/NAME, got {repository!r}")
        self.address = f"{client.url}/{repository}"
        self._client = client
        self._path = f"{api}/repos/{repository}"

    def check(self) -> None:
        self._any_issue()

    def listing(self, page: str, since: float | None = None) -> Listing:
        query = dict(self.all_issues)
        if since is not None:
            query["since"] = f"{datetime.fromtimestamp(max(since, 0), UTC):%Y-%m-%dT%H:%M:%SZ}"
        reply = self._client.get(f"{self._path}/issues?{page or urlencode(query)}")
        issues = [issue for issue in parse(reply, list[Issue]) if issue.pull_request is None]
        return Listing([_post(issue) for issue in issues], _next_page(reply))

    def fetch(self, id: str) -> Post | None:
        path = f"{self._path}/issues/{id}"
        try:
            reply = self._client.get(path)
        except ServiceError as error:
            if error.status not in (404, 410):
                raise
            self.check()
            return None
        issue = parse(reply, Issue)
        if issue.pull_request is not None or str(issue.number) != id:
            return None
        # A renamed repository redirects for all its issues, and a transferred issue for itself.
        if reply.url != self._client.url + path:
            neighbour = self._any_issue()
            if not neighbour or _repository_of(neighbour) != _repository_of(issue):
                return None
        return _post(issue, reply.url)

    def tag_changes(self, post: Post) -> list[TagChange]:
        """The labels that the issue was opened with are no changes, and are left out."""
        author = post.source.issue.user
        changes = self._label_events(post)
        for place, change in enumerate(changes):
            is_authors = change.added and change.account == (author.login if author else "")
            if not is_authors or change.at > post.created + self.opening_seconds:
                return changes[place:]
        return []

    def next_edit(self, post: Post, edit: Edit) -> Edit:
        return Edit(remove=edit.remove[:1]) if edit.remove else edit

    def question_in(self, webhook: Mapping[str, Any]) -> object:
        return webhook["issue"]["number"]

    def _label_events(self, post: Post) -> list[TagChange]:
        raise NotImplementedError

    def _pages(self, path: str, query: str) -> Iterator[Response]:
        page: str | None = query
        while page:
            reply = self._client.get(f"{path}?{page}")
            yield reply
            page = _next_page(reply)

    def _any_issue(self) -> Issue | None:
        one = {
            name: 1 if name in ("limit", "per_page") else v for name, v in self.all_issues.items()
        }
        return next(iter(parse(self._client.get(f"{self._path}/issues", **one), list[Issue])), None)


def _post(issue: Issue, api_url: str = "") -> Post:
    return Post(
        str(issue.number),
        issue.title,
        issue.body or "",
        issue.html_url,
        tuple(label.name for label in issue.labels or ()),
        issue.state == "open",
        issue.created_at.timestamp(),
        issue.updated_at.timestamp(),
        Fetched(issue, api_url),
    )


def _next_page(reply: Response) -> str | None:
    """Only the link's query is kept: behind a proxy, its host may not be the one that we reach."""
    return urlsplit(reply.links["next"]["url"]).query if "next" in reply.links else None


def _repository_of(issue: Issue) -> str:
    return issue.html_url.rsplit("/", 2)[0]
