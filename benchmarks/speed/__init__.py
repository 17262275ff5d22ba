"""Speed and scale, beside the peers: `python -m benchmarks.speed [PART...]`."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

sys.path.append(str(ROOT / "tests"))  # for the servers that the tests start
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
