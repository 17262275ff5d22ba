"""A repository on a real Gitea, driven as the mocks are."""

from support.services.mock import AUTHOR, BOT, MAINTAINER, TAGS
from tagloop_connector.services.gitea import Gitea
from testbed.gitea_server import GiteaRepository


class RealGitea:
    """The token is the maintainer's own, with the one scope that the docs ask for."""

    variable = "GITEA_TOKEN"

    def __init__(self, server, name):
        self.repository = GiteaRepository(server, MAINTAINER, name, TAGS)
        for account in (AUTHOR, BOT):
            self.repository.call("PUT", f"/collaborators/{account}", {"permission": "write"})
        self.url = server.url
        self.name = f"{MAINTAINER}/{name}"
        self.token = server.add_token(MAINTAINER, "write:issue")
        self.arguments = ["gitea", "--url", self.url, "--repository", self.name]

    def service(self, client):
        return Gitea(client, self.name)

    def open(self, title, tags=(), body=""):
        return self.repository.open(title, body, tags, by=AUTHOR)

    def retag(self, id, by=MAINTAINER, add=(), remove=()):
        for tag in remove:
            path = f"/issues/{id}/labels/{self.repository.labels[tag]}"
            self.repository.call("DELETE", path, by=by)
        if add:
            self.repository.call("POST", f"/issues/{id}/labels", {"labels": add}, by=by)

    def edit(self, id, title):
        self.repository.call("PATCH", f"/issues/{id}", {"title": title})

    def close(self, id):
        self.repository.call("PATCH", f"/issues/{id}", {"state": "closed"})

    def delete(self, id):
        self.repository.call("DELETE", f"/issues/{id}")

    def tags(self, id):
        return self.repository.labels_of(id)

    def count_changes(self, id):
        timeline = self.repository.call("GET", f"/issues/{id}/timeline") or ()
        return sum(entry["type"] == "label" for entry in timeline)
