"""Running several roles in one process."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial

from tagloop.background import in_background
from tagloop.roles.monitor import monitored
from tagloop.settings import Settings

type Role = Callable[[Settings, threading.Event], None]


def run_roles(settings: Settings, stop: threading.Event, roles: Sequence[Role]) -> None:
    """Run until `stop` is set or one of the roles ends, and raise its error if it had one."""
    # The worker waits this long for the interpreter after each read or write during a fold.
    sys.setswitchinterval(0.0005)
    with monitored(settings):
        running = [in_background(partial(role, settings, stop)) for role in roles]
        first, _ = wait(running, return_when=FIRST_COMPLETED)
        stop.set()
        wait(running)
    for role in (*first, *running):
        role.result()
