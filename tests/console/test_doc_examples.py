"""Runs the `console` blocks of a page in order, under the settings of its `toml` blocks."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.ports import free_port
from testbed.processes import environment
from testbed.waiting import wait_for

DOCS = Path(__file__).parents[2] / "docs"
# A command goes on over indented lines. In its output, … stands for anything.
EXAMPLE = re.compile(r"^\$ (.*\n)((?:  .*\n)*)((?:[^$].*\n)*)", re.MULTILINE)


def blocks(page, language):
    return "".join(re.findall(f"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE))


def prints(script, expected, folder):
    variables = environment(no_proxy="*")
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    result = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True
    )
    print(script, result.stdout, result.stderr)
    pattern = ".*".join(map(re.escape, expected.strip().split("…")))
    return result.returncode == 0 and re.fullmatch(pattern, result.stdout.strip(), re.DOTALL)


@pytest.mark.parametrize("name", ["api.md", "moderating.md", "tag-rules.md"])
def test_the_examples_print_what_the_page_says(name, tagloop):
    port = free_port()
    page = (DOCS / name).read_text().replace("localhost:8000", f"localhost:{port}")
    (tagloop.folder / "tagloop.toml").write_text(blocks(page, "toml"))
    (tagloop.folder / "examples").symlink_to(DOCS.parent / "examples")
    loop = tagloop.start("up", "--port", port)
    wait_for(lambda: "console at" in loop.log() and "worker ready" in loop.log())

    examples = EXAMPLE.findall(blocks(page, "console"))
    assert len(examples) == page.count("\n$ ") > 0
    for first_line, more_lines, expected in examples:
        example = (first_line + more_lines, expected, tagloop.folder)
        # The loop takes a moment to learn, so ask until it has.
        wait_for(lambda example=example: prints(*example), first_line, interval=0.3)
