"""The OpenAPI description of the HTTP API."""

from importlib.metadata import version

from tagloop.rules.rules import GROUP_KINDS, MAX_DESCRIPTION
from tagloop_console.moderator_api import MODEL_ACTIONS, ONE_TAG_ACTIONS
from tagloop_console.review_api import MAX_KEY_LENGTH
from tagloop_console.review_queue import MAX_PAGE
from tagloop_console.schemas import (
    ID,
    MAYBE_TEXT,
    SCHEMAS,
    SITE,
    TAG,
    TEXT,
    Schema,
    list_of,
    record,
    ref,
    typed,
)
from tagloop_console.site_api import (
    MAX_EVENTS_IN_A_LIST,
    MAX_EVENTS_IN_A_PAGE,
    MAX_QUESTIONS_TO_SUGGEST_FOR,
)
from tagloop_console.tidy_api import ACTIONS, FINDING_KEY, MAX_FINDINGS

_ERRORS = {
    "400": "Invalid input. `error` names the field.",
    "401": "The server has a token, and it was not sent.",
    "403": "A foreign Host or Origin, or a route or site that the token is not for.",
    "404": "No such site or question.",
    "409": "What the request means to change has changed since its sender saw it.",
    "413": "The request is too large.",
    "503": "The bus or the store is unavailable. It is safe to send the request again.",
}


def _json(schema: Schema, **more: object) -> Schema:
    return {"content": {"application/json": {"schema": schema}}, **more}


def _query(name: str, schema: Schema, *, required: bool = False) -> Schema:
    return {"name": name, "in": "query", "required": required, "schema": schema}


def _operation(
    operation_id: str,
    summary: str,
    gives: str,
    *parameters: Schema,
    takes: Schema | None = None,
    status: str = "200",
) -> Schema:
    errors = {code: _json(ref("Error"), description=text) for code, text in _ERRORS.items()}
    return {
        "operationId": operation_id,
        "summary": summary,
        "parameters": list(parameters),
        **({"requestBody": _json(takes, required=True)} if takes else {}),
        "responses": {status: _json(ref(gives), description=gives), **errors},
    }


def _publishing(kind: str) -> Schema:
    takes = {"oneOf": [ref(kind), list_of(ref(kind), maxItems=MAX_EVENTS_IN_A_LIST)]}
    summary = f"Put a {kind.lower()}, or a list of them, on the bus"
    return {"post": _operation(f"send{kind}s", summary, "Accepted", takes=takes, status="202")}


def _site_paths() -> Schema:
    explain = _query("explain", typed("boolean", default=False))
    topic = TEXT | {
        "description": "predictions, review, rejected, questions, confirmations, or a route's.",
        "examples": ["predictions"],
    }
    after = TEXT | {"description": "`start`, `now`, or the last page's cursor.", "default": "start"}
    many = list_of(ref("Draft"), maxItems=MAX_QUESTIONS_TO_SUGGEST_FOR)
    drafts = {"oneOf": [ref("Draft"), many]}
    return {
        "/v1/suggest": {
            "post": _operation(
                "suggest", "Predict, storing nothing", "Predictions", explain, takes=drafts
            )
        },
        "/v1/questions": _publishing("Question"),
        "/v1/confirmations": _publishing("Confirmation"),
        "/v1/events": {
            "get": _operation(
                "readEvents",
                "Read a topic from a cursor",
                "EventPage",
                _query("topic", topic, required=True),
                _query("after", after),
                _query("site", TEXT | {"description": "Only this site's events."}),
                _query("limit", typed("integer", minimum=1, maximum=MAX_EVENTS_IN_A_PAGE)),
            )
        },
    }


def _review_paths() -> Schema:
    site = _query("site", SITE | TEXT)
    limit = _query("limit", typed("integer", minimum=1, maximum=MAX_PAGE, default=50))
    narrowing = [_query(name, TEXT) for name in ("after", "words", "tag")]
    question_id = _query("id", typed("string", minLength=1), required=True)
    key = typed("string", minLength=1, maxLength=MAX_KEY_LENGTH)
    maybe_key = key | typed("string", "null")
    opening = record({"ids": list_of(ID, maxItems=MAX_PAGE)}, site=SITE, page=maybe_key)
    confirming = record(
        {"key": key, "id": ID, "revision": key, "tags": list_of(TEXT, minItems=1)},
        site=SITE,
        shown=typed("array", "null", items=TEXT),
        browser=maybe_key,
    )
    undoing = record({"key": key, "undoes": key}, site=SITE, browser=maybe_key)
    return {
        "/v1/review": {
            "get": _operation("queue", "Least sure first", "Queue", site, limit, *narrowing)
        },
        "/v1/review/question": {
            "get": _operation(
                "question", "An unconfirmed question", "QueuedQuestion", site, question_id
            )
        },
        "/v1/review/open": {
            "post": _operation("open", "Open a question that nobody holds", "Opened", takes=opening)
        },
        "/v1/review/confirm": {
            "post": _operation(
                "confirm", "Confirm an unchanged question", "Decision", takes=confirming
            )
        },
        "/v1/review/undo": {
            "post": _operation("undo", "Undo a decision", "Decision", takes=undoing)
        },
        "/v1/review/recent": {
            "get": _operation(
                "recent", "The caller's decisions", "Decisions", site, _query("browser", key)
            )
        },
    }


def _tidy_paths() -> Schema:
    limit = _query("limit", typed("integer", minimum=1, maximum=MAX_FINDINGS, default=20))
    start = record({"action": {"const": ACTIONS[0]}}, site=SITE)
    key = typed("string", pattern=FINDING_KEY)
    action = {
        "oneOf": [start, record({"action": {"enum": list(ACTIONS[1:])}, "key": key}, site=SITE)]
    }
    return {
        "/v1/audit": {
            "get": _operation(
                "findings", "The latest audit", "Audit", _query("site", SITE | TEXT), limit
            )
        },
        "/v1/audit/actions": {
            "post": _operation(
                "tidy", "Start an audit, or dismiss a finding", "Audit", takes=action
            )
        },
    }


def _moderator_paths() -> Schema:
    site = _query("site", SITE | TEXT)
    about = TEXT | {"maxLength": MAX_DESCRIPTION, "description": "With `declare`: the tag's use."}
    one_tag = record(
        {"action": {"enum": list(ONE_TAG_ACTIONS)}, "tag": TAG}, site=SITE, description=about
    )
    synonym = record({"action": {"const": "add_synonym"}, "tag": TAG, "target": TAG}, site=SITE)
    kind = {"enum": list(GROUP_KINDS)}
    group = record({"action": {"const": "group"}, "tag": TAG, "kind": kind}, site=SITE)
    rule = {"oneOf": [one_tag, synonym, group]}
    choice = record({"action": {"enum": list(MODEL_ACTIONS)}}, site=SITE, fit=MAYBE_TEXT)
    return {
        "/v1/sites": {"get": _operation("sites", "The sites' names", "Sites")},
        "/v1/status": {"get": _operation("status", "One site's figures, or all", "Status", site)},
        "/v1/tags": {"get": _operation("tags", "Known tags, commonest first", "KnownTags", site)},
        "/v1/rules": {
            "get": _operation("rules", "A site's tag rules", "Rules", site),
            "post": _operation("changeRule", "Make or undo a rule", "ChangedRules", takes=rule),
        },
        "/v1/models": {
            "get": _operation("models", "The model version and its fits", "Models", site),
            "post": _operation(
                "chooseFit", "Pin, unpin, roll back or undo that", "Models", takes=choice
            ),
        },
    }


def _operator_paths() -> Schema:
    health = _operation("health", "Whether every loop is turning", "Health")
    health["responses"]["503"] = _json(ref("Health"), description="A loop is stuck.")
    ready = _operation("readiness", "Whether every loop can do its work now", "Readiness")
    ready["responses"]["503"] = _json(ref("Readiness"), description="A start or an outage.")
    metrics = _operation("metrics", "Prometheus metrics", "Error")
    metrics["responses"]["200"] = {"description": "Metrics", "content": {"text/plain": {}}}
    return {
        "/healthz": {"get": health | {"security": []}},
        "/readyz": {"get": ready | {"security": []}},
        "/metrics": {"get": metrics},
    }


def specification(*, needs_token: bool) -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {"title": "tagloop", "version": version("tagloop")},
        "paths": _site_paths()
        | _review_paths()
        | _tidy_paths()
        | _moderator_paths()
        | _operator_paths(),
        "security": [{"token": []}] if needs_token else [],
        "components": {
            "schemas": SCHEMAS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
