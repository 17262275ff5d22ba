"""Which of this process's loops have stopped turning, and which cannot do their work now."""

import time

SILENT_SECONDS = 5.0  # a server that hangs causes an error only after a much longer timeout

_last_beats: dict[str, float] = {}
_is_ready: dict[str, bool] = {}


def beat(loop: str) -> None:
    """Say that a loop is alive. `run_loop` does so on each turn; a long step should as well."""
    _last_beats[loop] = time.monotonic()


def set_ready(loop: str, is_ready: bool) -> None:
    """A role says False as it starts. From then on `run_loop` reports each turn's outcome."""
    _is_ready[loop] = is_ready


def forget(loop: str) -> None:
    _last_beats.pop(loop, None)
    _is_ready.pop(loop, None)


def stuck_loops(after: float) -> list[str]:
    """The loops that have not beaten for `after` seconds. Waiting out an outage is not stuck."""
    now = time.monotonic()
    return [loop for loop, last in list(_last_beats.items()) if now - last > after]


def unready_loops() -> list[str]:
    """The loops that are starting, waiting out an outage, or held up in one turn."""
    states = dict(_is_ready) or {"start": False}
    silent = stuck_loops(SILENT_SECONDS)
    return [loop for loop, is_ready in states.items() if not is_ready or loop in silent]
