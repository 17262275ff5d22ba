"""Relays between a Discourse forum and tagloop. See docs/api.md."""

import os
from collections.abc import Mapping

from relay import Json, Relay, call


class Discourse:
    signature_header = "X-Discourse-Event-Signature"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.name = environment.get("RELAY_SITE", "default")
        self.url = environment["DISCOURSE_URL"].rstrip("/")
        self.credentials = {
            "Api-Key": environment["DISCOURSE_API_KEY"],
            "Api-Username": environment.get("DISCOURSE_API_USERNAME", "system"),
        }

    def translate(self, headers: Mapping[str, str], payload: Json) -> Json | None:
        """The text comes with a topic's first post, and the tags with the topic."""
        kind = headers.get("X-Discourse-Event")
        if kind in ("post_created", "post_edited"):
            post = payload["post"]
            if post["post_number"] == 1 and post["topic_archetype"] == "regular":
                return {
                    "id": post["topic_id"],
                    "title": post["topic_title"],
                    "body": post["cooked"],
                }
        elif kind in ("topic_created", "topic_edited", "topic_destroyed"):
            topic = payload["topic"]
            if topic["archetype"] != "regular":
                return None
            if kind == "topic_destroyed":
                return {"id": topic["id"], "deleted": True}
            if topic.get("tags") or kind == "topic_edited":
                return {"id": topic["id"], "tags": tag_names(topic)}
        return None

    def tags(self, question_id: str) -> list[str]:
        return tag_names(call("GET", f"{self.url}/t/{question_id}.json", self.credentials))

    def set_tags(self, question_id: str, tags: list[str]) -> None:
        call("PUT", f"{self.url}/t/-/{question_id}.json", self.credentials, {"tags": tags})


def tag_names(topic: Json) -> list[str]:
    # Names in older releases of Discourse, objects in newer ones.
    return [tag if isinstance(tag, str) else tag["name"] for tag in topic.get("tags") or []]


if __name__ == "__main__":
    Relay(Discourse(os.environ), os.environ).run()
