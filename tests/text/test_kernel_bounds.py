import os
import subprocess
import sys
from pathlib import Path


def test_kernels_stay_within_their_arrays(tmp_path):
    # A cache of its own, since numba would otherwise load kernels compiled without the checks.
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("fuzz_kernels.py")
    result = subprocess.run([sys.executable, script], env=checked, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
