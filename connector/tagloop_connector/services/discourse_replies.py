"""The parts of Discourse's replies that are used. Tags were names once, and are objects now."""

from datetime import datetime

from msgspec import Struct


class TagObject(Struct):
    id: int | str | None = None
    name: str | None = None
    text: str | None = None
    target_tag: str | None = None  # set on a synonym


Tag = TagObject | str


def name_of(tag: Tag) -> str:
    return tag if isinstance(tag, str) else tag.name or tag.text or str(tag.id)


class TopicPost(Struct):
    id: int
    post_number: int = 1
    cooked: str = ""
    username: str | None = None
    user_id: int | None = None
    version: int = 1


class PostStream(Struct):
    posts: list[TopicPost]


class Topic(Struct):
    id: int
    title: str
    created_at: datetime
    slug: str | None = None
    archetype: str = "regular"
    category_id: int | None = None
    tags: list[Tag] | None = None
    visible: bool = True
    closed: bool = False
    archived: bool = False
    pinned: bool = False
    deleted_at: str | None = None
    bumped_at: datetime | None = None  # only in a list
    post_stream: PostStream | None = None  # only on its own


class TopicList(Struct):
    topics: list[Topic]
    more_topics_url: str | None = None


class Latest(Struct):
    topic_list: TopicList


class Category(Struct):
    id: int
    read_restricted: bool
    parent_category_id: int | None = None


class OneCategory(Struct):
    category: Category


class Categories(Struct):
    categories: list[Category] = []


class TagGroup(Struct):
    tags: list[Tag] = []
    tag_names: list[str] = []
    permissions: dict[str, int] = {}


class TagLists(Struct):
    tag_groups: list[TagGroup] = []
    categories: list[TagGroup] = []


class AllTags(Struct):
    tags: list[TagObject]
    extras: TagLists | None = None


class TagsChanges(Struct):
    previous: list[Tag] | None = None
    current: list[Tag] | None = None


class Revision(Struct):
    created_at: datetime
    username: str
    tags_changes: TagsChanges | None = None
