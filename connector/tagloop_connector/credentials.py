"""A service's token, from the environment or from a file."""

import os
import re
from pathlib import Path

from tagloop.errors import InputError


def read_token(variable: str) -> str:
    """A file that `variable`_FILE names is read each time, so that its token can be replaced."""
    if path := os.environ.get(f"{variable}_FILE"):
        try:
            token = Path(path).read_text("utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise InputError(f"{variable}_FILE: {path}: {error.strerror}") from None
    else:
        token = os.environ.get(variable, "").strip()
    if not token:
        raise InputError(f"set {variable}, or {variable}_FILE to a file that holds it")
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{variable}: a token has only ASCII characters, and no spaces")
    return token
