"""The helper's work is of use only if it compiles each kernel for the types that a site has."""

import subprocess
import sys

import pytest

PROGRAM = """
from tagloop.methods import live_method, warm
from tagloop.methods.default.precompile import RANKING_KERNELS, compile_ranking
from tagloop.text import stems

compile_ranking()
print([len(kernel.signatures) for kernel in (stems._look_up, *RANKING_KERNELS)])
warm(live_method())
print([len(kernel.signatures) for kernel in (stems._look_up, *RANKING_KERNELS)])
"""


@pytest.mark.slow
def test_it_compiles_all_that_ranking_needs_and_leaves_the_scanner():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.splitlines() == ["[0, 1, 1, 1, 1]", "[1, 1, 1, 1, 1]"]
