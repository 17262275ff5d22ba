"""The public topics of a Discourse forum."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from tagloop_connector.client import Client, ServiceError, parse
from tagloop_connector.port import Edit, Listing, Post, TagChange
from tagloop_connector.services import discourse_replies as replies
from tagloop_connector.services.discourse_replies import Tag, Topic, name_of

MAX_REVISIONS = 25  # Each costs a request.
PERMISSIONS_SECONDS = 30.0
_EVERYONE = {"0", "everyone"}  # a group's id now, and its name in older releases


class Discourse:
    sweep_pages = 2
    logs_every_change = False  # A bulk action, or an edit just after posting, leaves no revision.

    def __init__(self, client: Client, username: str, include_restricted: bool) -> None:
        client.authorize(
            lambda key: {"Api-Key": key, "Api-Username": username, "Accept": "application/json"}
        )
        self.address = client.url
        self._client = client
        self._bots = {username.lower(), "system"}
        self._include_restricted = include_restricted
        self._categories: dict[int, replies.Category | None] = {}
        self._hidden_tags: set[str] = set()
        self._permissions_expire = 0.0
        self._tags: dict[str, Tag] = {}

    def check(self) -> None:
        self._read_permissions()

    def listing(self, page: str, since: float | None = None) -> Listing:
        if not page and since is not None:
            self._read_permissions()
        number = int(page or 0)
        order = {"order": "created"} if since is None else {}
        found = parse(self._client.get("/latest.json", page=number, **order), replies.Latest)
        topics = found.topic_list.topics
        posts = [self._post(topic) for topic in topics]
        has_more = bool(topics and found.topic_list.more_topics_url)
        if since is not None:  # Pinned topics come first, however old they are.
            unpinned = (post for post in posts if not post.source.pinned)
            has_more = has_more and all(post.updated >= since for post in unpinned)
        left_out = [str(topic.id) for topic in topics if not self._is_public(topic)]
        public = [post for post in posts if post.id not in left_out]
        return Listing(public, str(number + 1) if has_more else None, left_out)

    def fetch(self, id: str) -> Post | None:
        try:
            topic = parse(self._client.get(f"/t/{id}.json"), Topic)
        except ServiceError as error:
            if error.status not in (403, 404, 410):
                raise
            self.check()
            return None
        first = _first_post(topic)
        if str(topic.id) != id or not first:
            return None
        return self._post(topic, first.cooked) if self._is_public(topic) else None

    def tag_changes(self, post: Post) -> list[TagChange]:
        """The tags that the topic began with count as its author's changes."""
        first = post.source.post_stream.posts[0]
        original, changes = None, []
        for number in range(max(2, first.version - MAX_REVISIONS + 1), first.version + 1):
            path = f"/posts/{first.id}/revisions/{number}.json"
            revision = self._client.get_if_allowed(path, replies.Revision)
            if revision and revision.tags_changes:
                old = self._names(revision.tags_changes.previous)
                new = self._names(revision.tags_changes.current)
                original = old if original is None else original
                by, at = revision.username, revision.created_at.timestamp()
                changes += [
                    TagChange(tag, tag in new, by, by.lower() in self._bots, at)
                    for tag in sorted({*old} ^ {*new})
                ]
        is_bot = (first.user_id or 0) < 0
        return [
            TagChange(tag, True, first.username or "", is_bot, post.created)
            for tag in (post.tags if original is None else original)
        ] + changes

    def known_tags(self) -> list[str]:
        found = parse(self._client.get("/tags.json"), replies.AllTags)
        groups = [*found.extras.tag_groups, *found.extras.categories] if found.extras else []
        tags = [*found.tags, *(tag for group in groups for tag in group.tags)]
        self._tags = {name_of(tag): tag for tag in tags if not getattr(tag, "target_tag", None)}
        return list(self._names(self._tags))

    def next_edit(self, post: Post, edit: Edit) -> Edit:
        return edit

    def write(self, post: Post, edit: Edit) -> None:
        """Discourse takes only the whole list. It answers 409 if `original_tags` are outdated."""
        present = post.source.tags or []
        kept = [tag for tag in present if name_of(tag) not in edit.remove]
        wanted = [*kept, *(self._tags[tag] for tag in edit.add)]
        has_ids = all(isinstance(getattr(tag, "id", None), int) for tag in [*present, *wanted])

        def spelt(tags: list[Any]) -> list[object]:
            return [{"id": t.id, "name": name_of(t)} if has_ids else name_of(t) for t in tags]

        body = {"tags": spelt(wanted), "original_tags": spelt(present)}
        self._client.write("PUT", f"{self._client.url}/t/-/{post.id}.json", body)

    def question_in(self, webhook: Mapping[str, Any]) -> object:
        if "topic" in webhook:
            return webhook["topic"]["id"]
        return webhook["post"]["topic_id"] if webhook["post"]["post_number"] == 1 else None

    def _post(self, topic: Topic, body: str | None = None) -> Post:
        if time.monotonic() > self._permissions_expire:
            self._read_permissions()
        return Post(
            str(topic.id),
            topic.title,
            body,
            f"{self._client.url}/t/{topic.slug or '-'}/{topic.id}",
            self._names(topic.tags),
            not (topic.closed or topic.archived),
            topic.created_at.timestamp(),
            (topic.bumped_at or topic.created_at).timestamp(),
            topic,
        )

    def _names(self, tags: Iterable[Tag] | None) -> tuple[str, ...]:
        return tuple(name for name in map(name_of, tags or ()) if name not in self._hidden_tags)

    def _is_public(self, topic: Topic) -> bool:
        if topic.archetype == "private_message" or topic.deleted_at or not topic.visible:
            return False
        return self._include_restricted or self._is_open_to_all(topic.category_id)

    def _is_open_to_all(self, id: int | None) -> bool:
        if id is None:
            return True
        if id not in self._categories:  # It is new, or the forum loads its categories lazily.
            found = self._client.get_if_allowed(f"/c/{id}/show.json", replies.OneCategory)
            self._categories[id] = found.category if found else None
        category = self._categories[id]
        if category is None or category.read_restricted:
            return False
        return self._is_open_to_all(category.parent_category_id)

    def _read_permissions(self) -> None:
        if not self._include_restricted:
            groups = self._client.get_if_allowed("/tag_groups.json", replies.TagLists)
            self._hidden_tags = {
                name_of(tag)
                for group in (groups.tag_groups if groups else ())
                if group.permissions and not _EVERYONE & group.permissions.keys()
                for tag in (*group.tags, *group.tag_names)
            }
        site = parse(self._client.get("/site.json"), replies.Categories)
        self._categories = {category.id: category for category in site.categories}
        self._permissions_expire = time.monotonic() + PERMISSIONS_SECONDS


def _first_post(topic: Topic) -> replies.TopicPost | None:
    posts = topic.post_stream.posts if topic.post_stream else []
    return posts[0] if posts and posts[0].post_number == 1 else None
