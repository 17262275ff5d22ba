"""The part of GitHub's OpenAPI description that the connector uses, and checks against it.

`github_description.json` is cut from `@octokit/openapi` (GitHub, Inc., MIT licence). To cut it
again, run this file with the path of that package's `generated/api.github.com.json`.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path

import jsonschema_rs

EXCERPT = Path(__file__).with_suffix(".json")
ISSUES = "/repos/{owner}/{repo}/issues"
OPERATIONS = [
    ("get", ISSUES),
    ("get", ISSUES + "/{issue_number}"),
    ("get", ISSUES + "/{issue_number}/events"),
    ("post", ISSUES + "/{issue_number}/labels"),
    ("delete", ISSUES + "/{issue_number}/labels/{name}"),
    ("get", "/repos/{owner}/{repo}/labels"),
]
# Only these properties of replies are kept, so a mock can use no other.
PROPERTIES = {
    *("id", "number", "title", "body", "state", "html_url", "created_at", "updated_at", "labels"),
    *("user", "pull_request", "name", "archived_at", "login", "type", "event", "actor", "label"),
}


@cache
def operations():
    return json.loads(EXCERPT.read_text())["operations"]


def check_exchange(method, path, query, body, status, reply):
    """Raise unless GitHub documents this request, and this reply to it."""
    (operation,) = [
        operation
        for name, operation in operations().items()
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", name), f"{method.lower()} {path}")
    ]
    numbers = {name: int(value) if value.isdigit() else value for name, value in query.items()}
    jsonschema_rs.validate(operation["query"], numbers, validate_formats=True)
    jsonschema_rs.validate(operation["body"], body)
    assert str(status) in operation["statuses"], (method, path, status)
    if status == 200:
        jsonschema_rs.validate(operation["reply"], reply, validate_formats=True)


def cut(description):
    def resolved(node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return resolved(description["components"][kind][name])

    def schema(node):
        node = resolved(node)
        kept = {key: node[key] for key in ("type", "enum", "minItems") if key in node}
        if node.get("format") == "date-time":
            kept["format"] = "date-time"
        if node.get("nullable") and "type" in kept:
            kept["type"] = [kept["type"], "null"]
        if "items" in node:
            kept["items"] = schema(node["items"])
        if choices := [schema(each) for each in node.get("oneOf") or node.get("anyOf") or ()]:
            kept["anyOf"] = [each for at, each in enumerate(choices) if each not in choices[:at]]
        if properties := node.get("properties"):
            kept["properties"] = {n: schema(p) for n, p in properties.items() if n in PROPERTIES}
            kept["required"] = [name for name in node.get("required", ()) if name in PROPERTIES]
            kept["additionalProperties"] = False
        return kept

    def content(node):
        return schema(resolved(node)["content"]["application/json"]["schema"])

    def operation(node):
        parameters = [p for p in map(resolved, node["parameters"]) if p["in"] == "query"]
        query = {each["name"]: schema(each["schema"]) for each in parameters}
        return {
            "query": {"properties": query, "additionalProperties": False},
            "body": content(node["requestBody"]) if "requestBody" in node else {"type": "null"},
            "statuses": list(node["responses"]),
            "reply": content(node["responses"]["200"]),
        }

    return {
        "source": f"@octokit/openapi {description['info']['version']}, GitHub, Inc., MIT licence",
        "operations": {f"{m} {p}": operation(description["paths"][p][m]) for m, p in OPERATIONS},
    }


if __name__ == "__main__":
    EXCERPT.write_text(json.dumps(cut(json.loads(Path(sys.argv[1]).read_text()))) + "\n")
