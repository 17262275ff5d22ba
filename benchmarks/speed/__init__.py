"""Speed and scale, beside the peers: `python -m benchmarks.speed [PART...]`."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
