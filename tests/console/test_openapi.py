import subprocess
import sys

import pytest


@pytest.mark.slow
def test_the_server_keeps_to_its_specification(start_console, tmp_path):
    console = start_console(token="open-sesame")
    console.headers["Authorization"] = "Bearer open-sesame"
    console.teach().teach("default")
    result = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{console.url}/openapi.json"),
            *("--header", "Authorization: Bearer open-sesame", "--no-color"),
            *("--phases", "examples,coverage,fuzzing", "--max-examples", "15", "--seed", "1"),
            *("--generation-database", "none", "--suppress-health-check", "all"),
            # A schema cannot say "not in the future" or "no cycle", so a valid request may get 400.
            *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
        ],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Tested: 22" in result.stdout
