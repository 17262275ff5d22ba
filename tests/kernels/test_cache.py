"""The cache of compiled kernels, in a copy of the package with a tiny kernel of its own."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tagloop.kernels import cache

ANSWER = """
from tagloop.kernels import kernel
from tagloop.text.part import part

@kernel
def answer():
    return part()

print(answer(), "cached" if answer.stats.cache_hits else "compiled")
"""
SHARED = """
import os
from tagloop.kernels import kernel

@kernel
def early():
    return 1

@kernel
def late():
    return 2

def job():
    if os.path.exists(__file__ + ".fails"):
        os._exit(1)
    late()
"""
ASSIGNING = """
from tagloop.kernels.helper import HELPER
from tagloop.methods.shared import early, job, late

HELPER.assign(job, [late])
print(early(), late(), "cached" if late.stats.cache_hits else "compiled")
"""
PART = "from tagloop.kernels import stage\n\n@stage\ndef part():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "site" / "tagloop"
    left_out = shutil.ignore_patterns("__init__.py", "__pycache__", "methods", "text")
    shutil.copytree(cache.PACKAGE, package, ignore=left_out)
    shutil.copy(cache.PACKAGE / "kernels" / "__init__.py", package / "kernels")
    for name, text in {"methods/answer.py": ANSWER, "text/part.py": PART.format(1)}.items():
        (package / name).parent.mkdir()
        (package / name).write_text(text)
    (package / "__init__.py").touch()
    return package


def run(package, *, read_only=False):
    # Even root cannot write below a file, or to a system whose writes all fail.
    refuse = "import pathlib; pathlib.Path.write_bytes = lambda *_: open('/dev/null/x', 'w'); "
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": "/dev/null/home"}
    program = refuse * read_only + "import tagloop.methods.answer"
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, env=environment, text=True).strip()


@pytest.mark.slow
def test_a_change_to_any_kernel_source_compiles_anew_and_clears_the_old(package):
    assert run(package) == "1 compiled"
    assert run(package, read_only=True) == "1 cached"
    (package / "text" / "part.py").write_text(PART.format(2))
    assert run(package) == "2 compiled"
    [folder] = package.glob("__pycache__/kernels-*")
    [stored] = folder.iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert run(package) == "2 compiled"


@pytest.mark.slow
def test_with_nowhere_to_write_it_compiles(package):
    (package / "__pycache__").touch()
    assert run(package) == "1 compiled"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "late"), [(None, "cached"), ("fails", "compiled"), ("read-only", "compiled")]
)
def test_a_kernel_comes_from_the_helper_if_it_can(package, trouble, late):
    (package / "methods" / "shared.py").write_text(SHARED)
    (package / "methods" / "answer.py").write_text(ASSIGNING)
    (package / "methods" / f"shared.py.{trouble}").touch()
    assert run(package, read_only=trouble == "read-only") == f"1 2 {late}"


def test_every_kernel_lies_in_a_folder_that_the_key_covers():
    folders = {
        path.relative_to(cache.PACKAGE).parts[0]
        for path in cache.PACKAGE.rglob("*.py")
        if re.search(r"^@(kernel|inline|stage|allocating)", path.read_text(), re.M)
    }
    assert folders == set(cache.SOURCE_FOLDERS)
