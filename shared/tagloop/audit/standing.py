"""Those findings of a report that still stand, as the command and the console show them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from msgspec import to_builtins

from tagloop.audit.report import Faded, Mistagged, Report, Synonyms, mistagged_key
from tagloop.ledger import Entry
from tagloop.rules import Rules
from tagloop.tags import tag_key


def standing_findings(
    report: Report,
    limit: int,
    rules: Rules,
    dismissed: Collection[str],
    entries_of: Callable[[Sequence[str]], list[Entry]],
    describe: Callable[[Entry], dict[str, Any]],
) -> dict[str, Any]:
    """The report as JSON, without what has since been dismissed, retagged, merged or ruled out.

    `describe` gives the further fields of each question that a finding names.
    """

    def is_untouched(tag: str) -> bool:
        return not rules.hides(tag) and rules.end_of(tag) == tag_key(tag)

    def as_json(finding: Mistagged | Synonyms | Faded, **more: Any) -> dict[str, Any]:
        return {"key": finding.key, **to_builtins(finding), **more}

    questions = [each for each in report.mistagged if each.key not in dismissed]
    mistagged = [
        (each, entry)
        for each, entry in zip(questions, entries_of([each.id for each in questions]), strict=True)
        if entry.text and mistagged_key(each.id, entry.tags) == each.key
    ]
    synonyms = [
        each
        for each in report.synonyms
        if each.key not in dismissed and all(map(is_untouched, each.tags))
    ]
    faded = [each for each in report.faded if each.key not in dismissed and is_untouched(each.tag)]

    def examples(pair: Synonyms) -> list[dict[str, Any]]:
        entries = entries_of([example.id for example in pair.examples])
        return [
            to_builtins(example) | describe(entry)
            for example, entry in zip(pair.examples, entries, strict=True)
            if entry.text
        ]

    return {
        "audited_at": report.audited_at,
        "questions": report.questions,
        "mistagged": [as_json(each, **describe(entry)) for each, entry in mistagged[:limit]],
        "synonyms": [as_json(each, examples=examples(each)) for each in synonyms[:limit]],
        "faded": list(map(as_json, faded[:limit])),
    }
