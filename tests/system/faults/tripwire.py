"""Makes a role send itself a signal at the step that a file in its folder asks for.

The file is named for the step and holds the signal's number. The process that gets there first
renames it to `tripped-PID`.
"""

import os
import pkgutil
import signal
from contextlib import suppress
from functools import wraps
from pathlib import Path

WORKER = "tagloop_worker.worker:Worker"
PUBLISHER = "tagloop_trainer.publisher:Publisher"
STEPS = {
    "worker-before-predicting": (WORKER, "_predict", "before"),
    "worker-before-publishing": (WORKER, "_predict", "after"),
    "worker-before-committing": (WORKER, "_commit", "before"),
    "worker-after-committing": (WORKER, "_commit", "after"),
    "trainer-halfway-through-a-model": (PUBLISHER, "write_blob", "after"),
    "trainer-before-the-head": (PUBLISHER, "publish", "before"),
    "trainer-after-the-head": (PUBLISHER, "publish", "after"),
}


def trip(step):
    with suppress(FileNotFoundError):
        number = int(Path(step).read_text())
        Path(step).rename(f"tripped-{os.getpid()}")
        # Unlike `os.kill`, this aims at the calling thread, which so cannot run on past the step.
        signal.raise_signal(number)


def wire(step, owner, name, moment):
    original = getattr(owner, name)

    @wraps(original)
    def wired(*arguments, **options):
        if moment == "before":
            trip(step)
        result = original(*arguments, **options)
        if moment == "after":
            trip(step)
        return result

    setattr(owner, name, wired)


def wire_all():
    for step, (owner, name, moment) in STEPS.items():
        wire(step, pkgutil.resolve_name(owner), name, moment)
