"""The OpenAPI description of the HTTP API."""

from importlib.metadata import version

from tagloop.rules.rules import GROUP_KINDS
from tagloop_console.moderator_api import MAX_QUEUE_PAGE, MODEL_ACTIONS, ONE_TAG_ACTIONS
from tagloop_console.schemas import (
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

_ERRORS = {
    "400": "Invalid input. `error` names the field.",
    "401": "The server has a token, and it was not sent.",
    "403": "A foreign Host or Origin, or a route or site that the token is not for.",
    "404": "No such site or question.",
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


def _moderator_paths() -> Schema:
    site = _query("site", SITE | TEXT)
    limit = _query("limit", typed("integer", minimum=1, maximum=MAX_QUEUE_PAGE, default=50))
    question_id = _query("id", typed("string", minLength=1), required=True)
    one_tag = record({"action": {"enum": list(ONE_TAG_ACTIONS)}, "tag": TAG}, site=SITE)
    synonym = record({"action": {"const": "add_synonym"}, "tag": TAG, "target": TAG}, site=SITE)
    kind = {"enum": list(GROUP_KINDS)}
    group = record({"action": {"const": "group"}, "tag": TAG, "kind": kind}, site=SITE)
    rule = {"oneOf": [one_tag, synonym, group]}
    choice = record({"action": {"enum": list(MODEL_ACTIONS)}}, site=SITE, fit=MAYBE_TEXT)
    return {
        "/v1/sites": {"get": _operation("sites", "The sites' names", "Sites")},
        "/v1/status": {"get": _operation("status", "One site's figures, or all", "Status", site)},
        "/v1/review": {"get": _operation("queue", "Least sure first", "Queue", site, limit)},
        "/v1/review/question": {
            "get": _operation(
                "question", "An unconfirmed question", "QueuedQuestion", site, question_id
            )
        },
        "/v1/tags": {"get": _operation("tags", "Known tags, commonest first", "KnownTags", site)},
        "/v1/rules": {
            "get": _operation("rules", "A site's tag rules", "Rules", site),
            "post": _operation("changeRule", "Make or undo a rule", "ChangedRules", takes=rule),
        },
        "/v1/models": {
            "get": _operation("models", "The model version and its fits", "Models", site),
            "post": _operation("chooseFit", "Pin, unpin or roll back", "Models", takes=choice),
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
        "paths": _site_paths() | _moderator_paths() | _operator_paths(),
        "security": [{"token": []}] if needs_token else [],
        "components": {
            "schemas": SCHEMAS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
