"""Kernels are compiled in a way of their own, which other users of numba must not notice."""

import gc
import logging

import numba
import numpy as np
import pytest

from tagloop.kernels import compiling, inline, kernel
from tagloop.kernels.calling import specialized


def uncached(function):
    compiled = kernel(function)
    compiled._cache = numba.core.caching.NullCache()
    return compiled


def test_a_part_is_compiled_once_for_all_constants_and_a_called_kernel_still_works_alone():
    plus = inline(lambda left, right: left + right)
    inner = uncached(lambda value: plus(value, 1) * plus(value, 2))
    outer = uncached(lambda value: inner(value) + inner(3))
    assert (outer(1), inner(2)) == (26, 12)
    assert len(plus.signatures) == 1


def test_other_code_can_use_what_numba_compiled_for_a_kernel():
    theirs = numba.njit(lambda length: np.ones((length, 2), np.int8).sum())
    assert uncached(lambda length: theirs(length) + np.ones((length, 2), np.int8).sum())(3) == 12
    assert theirs(4) == 8
    alike = numba.jit(**compiling._OPTIONS)
    assert alike(lambda length: np.ones((length, 2), np.int8).sum())(5) == 10


def test_it_says_once_that_it_compiles_and_a_failure_leaves_all_as_it_was(caplog):
    compiling._announce.cache_clear()
    with caplog.at_level(logging.INFO, "tagloop"):
        with pytest.raises(numba.TypingError):
            uncached(lambda value: value.missing)(1)
        assert uncached(lambda value: value + 1)(1) == 2
    assert [message.split()[0] for message in caplog.messages] == ["compiling"]
    assert gc.isenabled()
    generator = numba.core.registry.cpu_target.target_context.codegen()
    assert type(generator) is numba.core.codegen.JITCPUCodegen


def test_returned_arrays_are_plain_ones_and_a_specialized_kernel_gives_the_same():
    halves = uncached(lambda values: (values[:1], values[1:]))
    values = np.arange(3)
    for call in (halves, specialized(halves, values)):
        assert [(type(half), half.tolist()) for half in call(values)] == [
            (np.ndarray, [0]),
            (np.ndarray, [1, 2]),
        ]


def test_a_program_without_logging_is_told_too(monkeypatch, capsys):
    compiling._announce.cache_clear()
    monkeypatch.setattr(logging.getLogger(compiling.__name__), "propagate", False)
    uncached(lambda value: value + 1)(1)
    assert capsys.readouterr().err.startswith("compiling")
