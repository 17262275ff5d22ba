"""Holding off Python's collector of cycles, while many objects are made that all stay alive."""

import functools
import gc
from collections.abc import Callable


def without_collections[**Arguments, Result](
    work: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Such objects soon set off a full collection, which takes as long as thousands of answers."""

    @functools.wraps(work)
    def paused(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        collects = gc.isenabled()
        gc.disable()
        try:
            return work(*arguments, **named)
        finally:
            if collects:
                gc.enable()

    return paused
