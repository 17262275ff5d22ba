"""tagloop, installed outside the clone with only the dependencies that it declares."""

import json
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT
from testbed.processes import environment

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def run(*arguments, cwd):
    result = subprocess.run(arguments, cwd=cwd, env=environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An empty environment, beside a repository of the work tree as it is now."""
    folder = tmp_path_factory.mktemp("install")
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in files.split("\0"):
        if (ROOT / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=0")
    for step in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Copy"]):
        run("git", *step, cwd=folder / "source")
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    return folder


def lend_compiled_kernels(package):
    """Spare the compiling. The cache's name depends on the sources, not on where they lie."""
    for compiled in (ROOT / "shared" / "tagloop").glob("__pycache__/kernels-*"):
        shutil.copytree(compiled, package / "__pycache__" / compiled.name, dirs_exist_ok=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_replay_runs_from_an_install(folder, tagloop, origin):
    history = ROOT / "examples" / "history.jsonl"
    in_clone = json.loads(tagloop.run("replay", history, "--json").stdout)
    requirement = f"git+{(folder / 'source').as_uri()}"
    if origin == "wheel":
        run(*PIP, "wheel", "--no-deps", "./source", cwd=folder)
        (requirement,) = folder.glob("tagloop-*.whl")
    pip = (*PIP, "--python", "venv")
    run(*pip, "uninstall", "--yes", "tagloop", cwd=folder)
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement, cwd=folder)
    (package,) = folder.glob("venv/lib/*/site-packages/tagloop")
    lend_compiled_kernels(package)

    installed = json.loads(run("venv/bin/tagloop", "replay", history, "--json", cwd=folder))
    assert installed["questions"] == installed["predictions"] == 219
    assert installed["f1"] == pytest.approx(in_clone["f1"], abs=0.02)
    assert installed["f1"] > 0.3
    run("venv/bin/python", "-c", "import tagloop_console.server, tagloop.bus.kafka", cwd=folder)
    assert list(package.with_name("tagloop_console").rglob("*.html"))
    assert not {"shared", "worker", "cli", "tests"} & {
        path.name for path in package.parent.iterdir()
    }
