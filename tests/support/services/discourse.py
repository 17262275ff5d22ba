"""A mock of Discourse, written from its source.

| route | follows |
|---|---|
| `/t/ID`, `/t/-/ID` | `TopicsController#show` and `#update`, `TopicTagsMixin`, `PostRevisor` |
| `/latest` | `TopicQuery`: 30 to a page, from page 0, with pinned topics first |
| `/posts/ID/revisions/N` | `PostRevisionSerializer` |
| `/tags`, `/tag_groups` | `TagsController.tag_counts_json`, `TagGroupSerializer` |

As there, staff see deleted topics, an edit bumps nothing, and an unknown tag is created.
"""

import re

from support.services.mock import MockService, iso
from tagloop_connector.services.discourse import Discourse

PUBLIC, STAFF = 1, 2
PAGE = 30


class MockDiscourse(MockService):
    """A topic's extras are fields of its JSON, such as `category_id` and `archetype`."""

    variable = "DISCOURSE_API_KEY"

    def __init__(self):
        super().__init__()
        self.arguments = ["discourse", "--url", self.url]
        self.has_tag_objects = True
        self.restricted = {PUBLIC: False, STAFF: True}
        self.lazy_categories = set()
        self.hidden_tags = []

    def service(self, client, include_restricted=False):
        return Discourse(client, "system", include_restricted)

    def touch(self, question):
        pass

    def answer(self, method, path, query, body, headers):
        if (headers["Api-Key"], headers["Api-Username"]) != (self.token, "system"):
            errors = ["The API username or key is invalid."]
            return 403, {"errors": errors, "error_type": "invalid_access"}, {}
        route = re.sub(r"\d+", "N", f"{method} {path}")
        found = {
            "GET /site.json": self._site,
            "GET /c/N/show.json": lambda id: {"category": self._category(id)},
            "GET /tags.json": self._all_tags,
            "GET /tag_groups.json": self._tag_groups,
            "GET /latest.json": lambda: self._latest(query),
            "GET /t/N.json": self._show,
            "GET /posts/N/revisions/N.json": self._revision,
            "PUT /t/-/N.json": lambda id: self._update(id, body),
        }[route](*map(int, re.findall(r"\d+", path)))
        return (found, {"errors": ["No."]}, {}) if isinstance(found, int) else (200, found, {})

    def _category(self, id):
        return {"id": id, "read_restricted": self.restricted[id]}

    def _site(self):
        return {"categories": [*map(self._category, self.restricted.keys() - self.lazy_categories)]}

    def _tag(self, name):
        if name not in self.known_tags:
            self.known_tags.append(name)
        tag = {"id": self.known_tags.index(name) + 1, "name": name, "slug": name.lower()}
        return tag if self.has_tag_objects else name

    def _all_tags(self):
        tags = [self._tag(name) for name in self.known_tags]
        if not self.has_tag_objects:
            return {"tags": [{"id": name, "text": name} for name in tags]}
        return {"tags": [tag | {"text": tag["name"], "target_tag": None} for tag in tags]}

    def _tag_groups(self):
        tags = [self._tag(name) for name in self.hidden_tags]
        if self.has_tag_objects:
            return {"tag_groups": [{"tags": tags, "permissions": {"3": 1}}]}
        return {"tag_groups": [{"tag_names": tags, "permissions": {"staff": 1}}]}

    def _topic(self, question):
        return {
            "id": question.id,
            "title": question.title,
            "slug": "a-topic",
            "created_at": iso(question.created),
            "archetype": "regular",
            "category_id": PUBLIC,
            "closed": not question.is_open,
            "tags": [self._tag(name) for name in question.tags],
            **question.extra,
        }

    def _latest(self, query):
        topics = [
            self._topic(each) | {"bumped_at": iso(each.updated)}
            for each in reversed(self.questions.values())
            if not each.is_deleted and each.extra.get("archetype") != "private_message"
        ]
        if query.get("order") != "created":
            topics.sort(key=lambda t: (t.get("pinned", False), t["bumped_at"]), reverse=True)
        number = int(query["page"])
        page = topics[number * PAGE : (number + 1) * PAGE]
        more = {"more_topics_url": f"/latest?page={number + 1}"} if len(page) == PAGE else {}
        return {"topic_list": {"topics": page, **more}}

    def _show(self, id):
        if (question := self.questions.get(id)) is None:
            return 404
        post = {"id": id, "post_number": 1, "cooked": question.body, "version": len(question.log)}
        post |= {"username": question.log[0][1], "user_id": 5}
        deleted_at = iso(question.updated) if question.is_deleted else None
        return self._topic(question) | {"deleted_at": deleted_at, "post_stream": {"posts": [post]}}

    def _revision(self, id, number):
        at, account, old, new = self.questions[id].log[number - 1]
        changes = {"previous": old, "current": new}
        return {"created_at": iso(at), "username": account, "tags_changes": changes}

    def _update(self, id, body):
        def names(tags):
            assert all(isinstance(tag, dict) == self.has_tag_objects for tag in tags)
            return (
                [self.known_tags[tag["id"] - 1] for tag in tags] if self.has_tag_objects else tags
            )

        present, wanted = self.questions[id].tags, names(body["tags"])
        if body["original_tags"] and {*names(body["original_tags"])} != {*present}:
            return 409
        if len(wanted) > 5:
            return 422
        self.retag(id, "system", add=wanted, remove={*present} - {*wanted})
        return {"basic_topic": {"id": id}}
