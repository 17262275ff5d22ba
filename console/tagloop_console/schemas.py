"""JSON Schemas of what the HTTP API takes and gives."""

from typing import Any

import msgspec

from tagloop.asking import MAX_SUGGESTIONS
from tagloop.events.fields import MAX_ID_LENGTH, MAX_SITE_LENGTH, MAX_TAG_LENGTH, MAX_TAGS
from tagloop.questions import Content
from tagloop.rules.rules import GROUP_KINDS
from tagloop.suggestions import SUGGESTIONS

type Schema = dict[str, Any]


def typed(*types: str, **keywords: Any) -> Schema:
    return {"type": types[0] if len(types) == 1 else list(types), **keywords}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def list_of(items: Schema, **keywords: Any) -> Schema:
    return typed("array", items=items, **keywords)


def record(required: dict[str, Schema], **optional: Schema) -> Schema:
    return typed("object", required=list(required), properties=required | optional)


def name(longest: int, *also: str, **keywords: Any) -> Schema:
    description = f"Up to {longest} characters besides outer spaces, and no control character."
    return typed("string", *also, minLength=1, description=description, **keywords)


TEXT = typed("string")
MAYBE_TEXT = typed("string", "null")
COUNT = typed("integer", minimum=0)
PROBABILITY = typed("number", minimum=0, maximum=1)
TAGS = list_of(TEXT)
TAG = name(MAX_TAG_LENGTH)
SITE = name(MAX_SITE_LENGTH, "null", default="default", examples=["cooking"])
ID = name(MAX_ID_LENGTH, "integer", examples=["42"])

_FLAG = typed("boolean", "null", default=False)
_QUESTION_FIELDS = {
    "site": SITE,
    **msgspec.json.schema(Content)["$defs"]["Content"]["properties"],
    "url": {"description": "Its page. Any value but an http or https address is ignored."},
    "at": typed(
        "string",
        "number",
        "null",
        description="ISO 8601 or epoch seconds, from 1970 to a day ahead. Default: now.",
    ),
}
_SOME_TAGS = typed("array", "null", items=TEXT, maxItems=MAX_TAGS)
_ASK = {
    "limit": typed("integer", "null", minimum=1, maximum=MAX_SUGGESTIONS, default=SUGGESTIONS),
    "exclude": _SOME_TAGS | {"description": "Tags or patterns to leave out."},
    "chosen": _SOME_TAGS | {"description": "Tags that the author has already picked."},
}
_HAS_TEXT = {
    "anyOf": [record({field: typed("string", minLength=1)}) for field in ("title", "body")]
}

SCHEMAS = {
    "Question": record({"id": ID}, **_QUESTION_FIELDS) | _HAS_TEXT,
    "Draft": record({}, id=name(MAX_ID_LENGTH, "integer", "null"), **_QUESTION_FIELDS, **_ASK)
    | _HAS_TEXT,
    "Confirmation": record(
        {"id": ID},
        tags=typed("array", "null", items=TEXT, maxItems=MAX_TAGS, description="The whole list."),
        deleted=_FLAG | {"description": "Erase the question, for good."},
        automatic=_FLAG | {"description": "A bot applied these tags: never learn them."},
        **_QUESTION_FIELDS,
    )
    | {"anyOf": [record({"tags": TAGS}), record({"deleted": {"const": True}})]},
    "Suggestion": record(
        {"tag": TEXT, "probability": PROBABILITY},
        words=TAGS | {"description": "If explained: the words that contributed most."},
        name_appears=typed("boolean"),
    ),
    "Prediction": record(
        {
            "site": TEXT,
            "id": MAYBE_TEXT,
            "tags": TAGS | {"description": "The chosen set."},
            "suggestions": list_of(ref("Suggestion"), maxItems=MAX_SUGGESTIONS),
            "model": MAYBE_TEXT | {"description": "Null while the site has no model."},
        },
        confident=TAGS | {"description": "Those of `tags` that have earned `auto_threshold`."},
        similar=list_of(
            record(
                {
                    "id": TEXT,
                    "title": TEXT,
                    "tags": TAGS,
                    "url": MAYBE_TEXT,
                    "similarity": typed("number"),
                }
            ),
            description="The nearest confirmed questions, given `explain` and an encoder.",
        ),
        error=TEXT | {"description": "Only if the question could not be answered: the cause."},
    ),
    "Predictions": {"oneOf": [ref("Prediction"), list_of(ref("Prediction"))]},
    "Accepted": record({"accepted": COUNT}, unknown_sites=list_of(TEXT), warning=TEXT),
    "EventPage": record({"events": list_of(typed("object")), "cursor": TEXT}),
    "Sites": record({"sites": list_of(TEXT), "needs_token": typed("boolean")}),
    "Status": record({"lag": COUNT, "sites": typed("object")}),
    "Queue": record(
        {
            "length": COUNT,
            "questions": list_of(
                record({"id": TEXT, "title": TEXT, "tags": TAGS, "probability": PROBABILITY})
            ),
            "cursor": MAYBE_TEXT | {"description": "The next page's `after`; null on the last."},
        }
    ),
    "QueuedQuestion": {
        "allOf": [
            ref("Prediction"),
            record(
                {
                    **dict.fromkeys(("title", "body", "state"), TEXT),
                    "html": TEXT | {"description": "The body, rendered and sanitized."},
                    "truncated": typed("boolean"),
                    "revision": TEXT | {"description": "Changes with the text or the tags."},
                    "confirmed_tags": TAGS,
                    "present_tags": typed("array", "null", items=TEXT),
                    "url": MAYBE_TEXT,
                    "by": MAYBE_TEXT,
                }
            ),
        ]
    },
    "Opened": record(
        {
            "question": typed("object", "null", description="A QueuedQuestion, if it has text."),
            "shared": typed("boolean", description="Whether another page holds it too."),
        }
    ),
    "Decision": record(
        {"key": TEXT, "id": TEXT, **dict.fromkeys(("tags", "shown", "added", "removed"), TAGS)},
        before=TAGS,
        by=TEXT,
        undone_by=TEXT,
    ),
    "Decisions": record({"decisions": list_of(ref("Decision"))}),
    "Audit": record(
        {"state": {"enum": ["idle", "running", "failed"]}},
        report=typed("object", "null", description="As `tagloop audit --json` prints it."),
    ),
    "KnownTags": record({"tags": list_of(record({"tag": TEXT, "questions": COUNT}))}),
    "Rules": record(
        {
            **dict.fromkeys(("blocked", "declared", "ignored", "manual"), TAGS),
            "synonyms": typed("object", additionalProperties=TEXT),
            "groups": typed("object", additionalProperties={"enum": list(GROUP_KINDS)}),
            "wildcards": TAGS | {"description": "Those of `blocked` in which `*` is a wildcard."},
        },
        descriptions=typed("object", additionalProperties=TEXT),
    ),
    "ChangedRules": {
        "allOf": [ref("Rules"), record({"matches": TAGS, "effect": TEXT, "warnings": TAGS})]
    },
    "Models": record({"model": MAYBE_TEXT, "fits": list_of(record({"id": TEXT}))}),
    "Health": record({"status": {"enum": ["ok", "stuck"]}, "stuck": list_of(TEXT)}),
    "Readiness": record({"status": {"enum": ["ready", "waiting"]}, "waiting": list_of(TEXT)}),
    "Error": record(
        {"error": TEXT},
        field=TEXT,
        index=COUNT | {"description": "Which event of a list, from 0."},
    ),
}
