import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED_DATA = Path(os.environ.get("TEST_DATA") or ROOT.parent / "shared" / "data")
