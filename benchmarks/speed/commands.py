"""Whole commands, from start to exit, with kernels cached and data embedded."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.speed.inputs import read_events, with_large_body, write_events
from benchmarks.speed.measures import duration, timed
from benchmarks.speed.rig import Rig
from tagloop.evaluation.tables import Cell

ROUNDS = 3


def run(rig: Rig) -> None:
    corpus, replayed = rig.corpora / "cooking", rig.corpora / "devops" / "train.jsonl.gz"
    train, test = corpus / "train.jsonl.gz", corpus / "test.jsonl.gz"
    events = read_events(corpus)
    large = write_events(rig.folder / "large.jsonl", [with_large_body(events)])
    deployment = rig.deployment(embedded=True).import_corpus(corpus.name)
    commands: dict[str, tuple[object, ...]] = {
        "`--help`": ("--help",),
        "`suggest`, one question": ("suggest", "--title", events[0]["title"]),
        "`suggest --explain`, one question": ("suggest", "--explain", "--title", "Flat bread"),
        f"`suggest`, {len(events):,} questions": ("suggest", test),
        "`suggest`, a 1 MB body": ("suggest", large),
        f"`send`, {len(events):,} questions": ("send", "questions", test),
        "`status`": ("status",),
        "`export`": ("export",),
        "`verify`": ("verify",),
        "`evaluate`": ("evaluate", train, test),
    }

    def rows() -> Iterator[list[Cell]]:
        rounds = range(rig.scaled(ROUNDS))
        empty = [sys.executable, "-c", ""]
        yield ["Python, doing nothing", duration(min(timed(subprocess.run, empty) for _ in rounds))]
        for name, arguments in commands.items():
            yield [name, duration(median(timed(deployment.command, *arguments) for _ in rounds))]
        yield ["`import`", duration(timed(deployment.command, "import", train, "--site", "new"))]
        yield ["`replay` of `devops`", duration(timed(deployment.command, "replay", replayed))]

    print_table("Commands, on `cooking`", ["command", "time"], rows())
