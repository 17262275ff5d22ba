import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_kernels_stay_within_their_arrays():
    script = Path(__file__).with_name("fuzz_kernels.py")
    path = os.pathsep.join([str(script.parents[1]), *sys.path])
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": path}
    result = subprocess.run([sys.executable, script], env=checked, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
