"""A mock of GitHub. Each exchange with it is checked against GitHub's OpenAPI description."""

import re
from urllib.parse import unquote, urlencode

from support.services.github_description import check_exchange
from support.services.mock import MAINTAINER, MockService, iso
from tagloop_connector.services.github import GitHub

REPOSITORY = "owner/name"


class MockGitHub(MockService):
    """The token is the maintainer's own. An issue's extras are `pull_request` and `moved_to`."""

    variable = "GITHUB_TOKEN"

    def __init__(self):
        super().__init__()
        self.repository = REPOSITORY
        self.arguments = ["github", "--url", self.url, "--repository", REPOSITORY]

    def service(self, client):
        return GitHub(client, REPOSITORY)

    def answer(self, method, path, query, body, headers):
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}, {}
        status, reply, reply_headers = self._route(method, path, query, body)
        check_exchange(method, path, query, body, status, reply)
        return status, reply, reply_headers

    def _route(self, method, path, query, body):
        repository, rest = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", path).groups()
        moved = {each.extra.get("moved_to"): each for each in self.questions.values()}
        if repository in moved and method == "GET":
            return 200, self._issue(moved[repository], repository), {}
        if repository == REPOSITORY != self.repository and rest.count("/") < 3 and "issues" in rest:
            return 301, {}, {"Location": f"/repos/{self.repository}{rest}?{urlencode(query)}"}
        if repository not in (REPOSITORY, self.repository):
            return 404, {"message": "Not Found"}, {}
        if rest == "/labels":
            return self._page(path, query, [_label(name) for name in self.known_tags])
        if rest == "/issues":
            assert (query["state"], query["sort"], query["direction"]) == ("all", "created", "desc")
            listed = [
                self._issue(each, self.repository)
                for each in reversed(self.questions.values())
                if not (each.is_deleted or "moved_to" in each.extra)
                and iso(each.updated) >= query.get("since", "")
            ]
            return self._page(path, query, listed)
        _, _, number, *parts = rest.split("/")
        question = self.questions.get(int(number))
        if question is None or question.is_deleted:
            return 410 if question else 404, {"message": "Gone"}, {}
        if target := question.extra.get("moved_to"):
            return 301, {}, {"Location": f"{self.url}/repos/{target}{rest}"}
        if not parts:
            return 200, self._issue(question, self.repository), {}
        if parts == ["events"]:
            return self._page(path, query, _events(question))
        if method == "POST":
            self.known_tags += [tag for tag in body["labels"] if tag not in self.known_tags]
            self.retag(question.id, MAINTAINER, add=body["labels"])
        elif unquote(parts[1]) in question.tags:
            self.retag(question.id, MAINTAINER, remove=[unquote(parts[1])])
        else:
            return 404, {"message": "Label does not exist"}, {}
        return 200, [_label(name) for name in question.tags], {}

    def _page(self, path, query, items):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?{urlencode(query | {"page": number + 1})}>; rel="next"'
        headers = {"Link": link} if len(items) > number * size else {}
        return 200, items[(number - 1) * size : number * size], headers

    def _issue(self, question, repository):
        is_pull = question.extra.get("pull_request")
        url = f"{self.url}/{repository}/{'pull' if is_pull else 'issues'}/{question.id}"
        return {
            "id": 1000 + question.id,
            "number": question.id,
            "title": question.title,
            "body": question.body or None,
            "state": "open" if question.is_open else "closed",
            "html_url": url,
            "created_at": iso(question.created),
            "updated_at": iso(question.updated),
            "labels": [_label(name, is_whole=False) for name in question.tags],
            "user": _account(question.log[0][1]),
            **({"pull_request": {"html_url": url}} if is_pull else {}),
        }


def _label(name, is_whole=True):
    return {"id": len(name), "name": name, **({"archived_at": None} if is_whole else {})}


def _account(login):
    return {"id": 1, "login": login, "html_url": "", "type": "Bot" if "[" in login else "User"}


def _events(question):
    return [
        {
            "id": number,
            "event": "labeled" if tag in new else "unlabeled",
            "actor": _account(account),
            "created_at": iso(at),
            "label": {"name": tag},
        }
        for number, (at, account, old, new) in enumerate(question.log)
        for tag in sorted({*old} ^ {*new})
    ]
