"""Relays between a repository's GitHub issues and tagloop. See docs/api.md."""

import os
from collections.abc import Mapping

from relay import Json, Relay, call


class GitHub:
    signature_header = "X-Hub-Signature-256"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.repository = environment["GITHUB_REPOSITORY"]
        self.name = environment.get("RELAY_SITE", self.repository)
        self.login = environment["GITHUB_LOGIN"]
        api = environment.get("GITHUB_API_URL", "https://api.github.com")
        self.issues = f"{api}/repos/{self.repository}/issues"
        self.credentials = {
            "Authorization": f"Bearer {environment['GITHUB_TOKEN']}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    def translate(self, headers: Mapping[str, str], payload: Json) -> Json | None:
        if headers.get("X-GitHub-Event") != "issues" or "pull_request" in payload["issue"]:
            return None
        if payload["repository"]["full_name"].lower() != self.repository.lower():
            return None  # an organization's webhook: issue numbers repeat across repositories
        issue, action, sender = payload["issue"], payload["action"], payload["sender"]
        question = {
            "id": issue["number"],
            "title": issue["title"],
            "body": issue["body"] or "",
            "at": issue["updated_at"],  # deliveries can come out of order
        }
        if action in ("opened", "edited"):
            return question
        if action in ("labeled", "unlabeled"):
            # Labels are announced one at a time, so only the sender gives away a partial echo.
            by_bot = sender["type"] == "Bot" or sender["login"].lower() == self.login.lower()
            return {**question, "tags": label_names(issue), "automatic": by_bot}
        if action in ("deleted", "transferred"):
            return {"id": issue["number"], "deleted": True}
        return None

    def tags(self, question_id: str) -> list[str]:
        return label_names(call("GET", f"{self.issues}/{question_id}", self.credentials))

    def set_tags(self, question_id: str, tags: list[str]) -> None:
        call("PUT", f"{self.issues}/{question_id}/labels", self.credentials, {"labels": tags})


def label_names(issue: Json) -> list[str]:
    return [label["name"] for label in issue["labels"]]


if __name__ == "__main__":
    Relay(GitHub(os.environ), os.environ).run()
