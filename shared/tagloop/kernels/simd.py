"""Lanes: sixteen float32 values that a kernel handles as one, in vector registers.

They take `+ - * /` with each other or with a number. A comparison gives ones and zeros.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen
from numpy.typing import NDArray

from tagloop.kernels import Floats, Ints, inline
from tagloop.kernels.intrinsics import Emitter, instruction, lowering

LANES = 16
# Without AVX-512, the lanes take two registers or four.
FIT_ONE_REGISTER = "+avx512f" in codegen.get_host_cpu_features()
type Lanes = Any


class _LanesType(numba.types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(cgutils.int32_t, LANES)
numba.extending.register_model(_LanesType)(
    lambda manager, kind: numba.extending.models.PrimitiveModel(manager, kind, _FLOATS)
)


def _spread(emit: Emitter, argument: Any) -> Any:
    if argument[1] == _LANES:
        return argument[0]
    return emit.repeat(emit.cast(argument, numba.float32), LANES)


def _elementwise(generate: Callable[..., Any]) -> Callable[..., Any]:
    return lambda emit, *arguments: generate(emit, *(_spread(emit, each) for each in arguments))


def _define_operator(symbol: Any, generate: Callable[..., Any]) -> None:
    numba.extending.type_callable(symbol)(
        lambda _: lambda left, right: _LANES if _LANES in (left, right) else None
    )
    for kinds in ((_LanesType, numba.types.Any), (numba.types.Number, _LanesType)):
        numba.extending.lower_builtin(symbol, *kinds)(lowering(_elementwise(generate)))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda emit, left, right: getattr(emit.builder, name)(left, right, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda emit, left, right: emit.builder.uitofp(
        emit.builder.fcmp_ordered(sign, left, right), _FLOATS
    )


for _name, _opcode in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(getattr(operator, _name), _arithmetic(_opcode))
    _define_operator(getattr(operator, f"i{_name}"), _arithmetic(_opcode))
for _name, _sign in (("gt", ">"), ("ge", ">="), ("lt", "<"), ("le", "<="), ("eq", "==")):
    _define_operator(getattr(operator, _name), _comparison(_sign))


def _function(generate: Callable[..., Any], result: Any = _LANES) -> Callable[..., Any]:
    return instruction(result, _elementwise(generate))


def _builtin(name: str) -> Callable[..., Lanes]:
    return _function(lambda emit, *values: emit.call(f"{name}.v{LANES}f32", _FLOATS, *values))


def _either(sign: str) -> Callable[..., Any]:
    return lambda emit, left, right: emit.builder.select(
        emit.builder.fcmp_ordered(sign, left, right), left, right
    )


def _reduction(combine: Callable[..., Any]) -> Callable[[Lanes], np.float32]:
    def generate(emit: Emitter, value: Any) -> Any:
        for distance in (8, 4, 2, 1):
            partners = ir.Constant(_INTS, [lane ^ distance for lane in range(LANES)])
            value = combine(emit, value, emit.builder.shuffle_vector(value, value, partners))
        return emit.builder.extract_element(value, cgutils.int32_t(0))

    return _function(generate, numba.float32)


def _as_floats(emit: Emitter, vector: Any, array: Any) -> Any:
    kind = array[1].dtype
    if kind == numba.float32:
        return vector
    return (emit.builder.sitofp if kind in numba.types.signed_domain else emit.builder.uitofp)(
        vector, _FLOATS
    )


def _load(emit: Emitter, array: Any, at: Any) -> Any:
    return _as_floats(emit, emit.load(array, at, LANES), array)


def _store(emit: Emitter, array: Any, at: Any, value: Any) -> None:
    vector = _spread(emit, value)
    if array[1].dtype == numba.int32:
        vector = emit.builder.fptosi(vector, _INTS)
    emit.builder.store(vector, emit.vector_address(array, at, LANES), align=1)


def _as_encoded(emit: Emitter, array: Any, at: Any, shift: Any, mask: Any) -> Any:
    shifts, masks = (emit.repeat(emit.cast(each, numba.int32), LANES) for each in (shift, mask))
    encodings = emit.builder.and_(emit.builder.shl(emit.load(array, at, LANES), shifts), masks)
    return emit.builder.bitcast(encodings, _FLOATS)


def _gather(emit: Emitter, array: Any, indexes: Any) -> Any:
    builder = emit.builder
    vector = ir.Constant(ir.VectorType(emit.context.get_data_type(array[1].dtype), LANES), None)
    for lane in map(cgutils.int32_t, range(LANES)):
        index = builder.load(emit.address(indexes, (lane, numba.int32), 1))
        value = builder.load(emit.address(array, (index, indexes[1].dtype), 1))
        vector = builder.insert_element(vector, value, lane)
    return _as_floats(emit, vector, array)


spread: Callable[[Any], Lanes] = instruction(_LANES, _spread)
# From an element of a flat array, or from the start of a table's row. Integers become floats.
load: Callable[[NDArray[Any], Any], Lanes] = instruction(_LANES, _load)
store: Callable[[Floats | Ints, Any, Lanes], None] = instruction(numba.void, _store)
# The array's elements at the first sixteen indexes, none of which may be negative.
gather: Callable[[NDArray[Any], Ints], Lanes] = instruction(_LANES, _gather)
# Takes `array[at:] << shift & mask` for the encodings of floats.
load_encoded: Callable[[Ints, int, int, Any], Lanes] = instruction(_LANES, _as_encoded)
maximum, minimum = _function(_either(">")), _function(_either("<"))
sqrt, floor, rounded, magnitude, copysign = map(
    _builtin, ("sqrt", "floor", "rint", "fabs", "copysign")
)
total, largest = _reduction(_arithmetic("fadd")), _reduction(_either(">"))
# A bit for each lane that is not zero.
bits: Callable[[Lanes], np.uint64] = _function(
    lambda emit, value: emit.as_bits(emit.builder.fcmp_ordered("!=", value, _FLOATS(None))),
    numba.uint64,
)
_encoding = _function(
    lambda emit, value: emit.builder.sitofp(emit.builder.bitcast(value, _INTS), _FLOATS)
)
_decoded = _function(
    lambda emit, value: emit.builder.bitcast(emit.builder.fptosi(value, _INTS), _FLOATS)
)
_NUMBERS = np.arange(LANES, dtype=np.float32)


@inline
def first_lanes(count: int) -> Lanes:
    """Ones in that many lanes, then zeros."""
    return spread(count) > load(_NUMBERS, 0)


# A float's encoding is its logarithm, but for a curve between each power of two and the next.


@inline
def log(value: Lanes) -> Lanes:
    """Of positive values, to within 0.0001."""
    power = _encoding(value) * 2.0**-23 - 127
    part = power - floor(power)
    curve = 0.43872 + part * (-0.23907 + part * 0.08213)
    return (power + part * (1 - part) * curve) * math.log(2)


@inline
def sigmoid(logit: Lanes) -> Lanes:
    """To within 0.00001."""
    power = minimum(maximum(logit, -60), 60) * (-1 / math.log(2))
    part = power - floor(power)
    curve = 0.30697 + part * (0.06559 + part * 0.01356)
    return 1 / (1 + _decoded((power - part * (1 - part) * curve + 127) * 2.0**23))
