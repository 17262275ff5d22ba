"""The folder that holds the embedded store and bus."""

import logging
from pathlib import Path

log = logging.getLogger(__name__)


def make_folder(folder: Path, *, scratch: bool) -> None:
    """Make sure that the folder exists. A new store may be a mistake, so it is announced."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (scratch or any(folder.glob("*.sqlite"))):
        log.info("created a new embedded store in %s; --data names another", folder.resolve())
