"""The folder that holds the embedded store and bus."""

import logging
from pathlib import Path

log = logging.getLogger(__name__)

_announced: set[Path] = set()  # The roles of `up` all open a new store at the same moment.


def make_folder(folder: Path, *, scratch: bool) -> None:
    """Make sure that the folder exists. A new store may be a mistake, so it is announced."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (scratch or any(folder.glob("*.sqlite")) or folder in _announced):
        _announced.add(folder)
        log.info("created a new embedded store in %s; --data names another", folder.resolve())
