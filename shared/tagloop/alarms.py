"""Alarms: signs that a site's confirmations have gone wrong, each with what to do about it."""

from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from tagloop.ledger.quality import Quality
from tagloop.registry.manifest import REJECTED, Manifest

FLOOD, COLLAPSE, REFIT = KINDS = ("flood", "collapse", "refit")


class Alarm(NamedTuple):
    kind: str
    message: str


def find_alarms(site: str, manifest: Manifest | None, quality: Quality) -> Iterator[Alarm]:
    """An alarm is stored nowhere, so it ends by itself when its cause has gone."""
    where = f"--site {quote(site)}"
    repair = (
        f"take them back with `tagloop restore BACKUP {where} --until TIME` "
        f"or `tagloop import --undo {where}`"
    )
    history = manifest.fit_history if manifest else None
    for flood in history.floods if history else ():
        yield Alarm(
            FLOOD,
            f"{flood.questions:,} confirmations carry the tag {flood.tag!r} whatever their "
            f"text says, so refits leave them out. If they are wrong, {repair}. If the tag is not "
            f"about the text, run `tagloop tags ignore {quote(flood.tag)} {where}`.",
        )
    if quality.collapse:
        yield Alarm(COLLAPSE, f"{quality.collapse} If those confirmations are wrong, {repair}.")
    if history and history.fits and (fit := history.fits[-1]).state == REJECTED:
        scores = fit.older_f1, fit.older_baseline
        if scores[0] is not None and scores[1] is not None and scores[0] < scores[1]:
            yield Alarm(
                REFIT,
                f"Fit {fit.id} was rejected, because on older questions it scores {scores[0]:.2f} "
                f"where {scores[1]:.2f} is needed. The earlier fit still serves. Check the latest "
                f"confirmations, and if they are wrong, {repair}.",
            )
