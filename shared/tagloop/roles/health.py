"""Which of this process's loops have stopped turning."""

import time

_last_beats: dict[str, float] = {}


def beat(loop: str) -> None:
    """Say that a loop is alive. `run_loop` does so on each turn; a long step should as well."""
    _last_beats[loop] = time.monotonic()


def forget(loop: str) -> None:
    _last_beats.pop(loop, None)


def stuck_loops(after: float) -> list[str]:
    """The loops that have not beaten for `after` seconds. Waiting out an outage is not stuck."""
    now = time.monotonic()
    return [loop for loop, last in list(_last_beats.items()) if now - last > after]
