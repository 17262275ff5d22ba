"""How a worker's process manages memory: each batch takes much the same, and gives it all back."""

import ctypes
import gc
import platform

# glibc's numbers for three settings of `mallopt`, with their values in bytes.
_MALLOPT = {
    -1: 64 << 20,  # M_TRIM_THRESHOLD: so much may lie free before the system gets it back.
    -2: 16 << 20,  # M_TOP_PAD: so much stays even then.
    -3: 32 << 20,  # M_MMAP_THRESHOLD: only larger blocks come straight from the system.
}


def tune_process() -> None:
    """Call this once, when all that lives long has been loaded."""
    # A batch makes thousands of short-lived objects, and no cycles worth looking for.
    gc.freeze()
    gc.set_threshold(50_000)
    # Otherwise the system takes back a batch's buffers, and must clear them for the next batch.
    if platform.libc_ver()[0] == "glibc":
        for setting, value in _MALLOPT.items():
            ctypes.CDLL(None).mallopt(setting, value)
