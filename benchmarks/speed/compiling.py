"""A first run, which finds no compiled kernels, beside the next one."""

import time
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.inputs import read_events
from benchmarks.speed.measures import duration, in_fresh_process
from benchmarks.speed.rig import Rig

CORPUS = "devops"


def run(rig: Rig) -> None:
    rows = (
        [name, duration(in_fresh_process(_time_run, rig.corpora / CORPUS, rig.folder / "kernels"))]
        for name in ("the first", "the next")
    )
    print_table(f"Importing, training and suggesting on `{CORPUS}`", ["run", "time"], rows)


def _time_run(corpus: Path, kernels: Path) -> float:
    history, questions = read_events(corpus, "train"), read_events(corpus)
    started = time.perf_counter()
    from tagloop import Tagger
    from tagloop.kernels import cache

    cache.FOLDERS[:] = [kernels]
    Tagger.train(history).suggest(questions)
    return time.perf_counter() - started
