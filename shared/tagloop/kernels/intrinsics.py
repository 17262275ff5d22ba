"""Processor instructions that numba has no name for. LLVM finds their like on any processor."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from tagloop.kernels import Bytes

WINDOW = 64  # bytes


def instruction(result: Any, generate: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, made of what `generate(emitter, *arguments)` emits."""

    def declared() -> None:
        raise TypeError("this runs only within a kernel")

    def typer(first: Any, second: Any = None, third: Any = None, fourth: Any = None) -> Any:
        return result

    numba.extending.type_callable(declared)(lambda _: typer)
    numba.extending.lower_builtin(declared, numba.types.VarArg(numba.types.Any))(lowering(generate))
    return declared


def lowering(generate: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = generate(Emitter(context, builder), *zip(values, signature.args, strict=True))
        return context.get_dummy_value() if value is None else value

    return lower


class Emitter:
    """Writes LLVM code. An argument is a pair of its value and its numba type."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def cast(self, argument: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, *argument, wanted)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        shape = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, shape, f"llvm.{name}")
        return self.builder.call(function, values)

    def repeat(self, value: Any, count: int) -> Any:
        vector = ir.Constant(ir.VectorType(value.type, count), None)
        vector = self.builder.insert_element(vector, value, cgutils.int32_t(0))
        firsts = ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
        return self.builder.shuffle_vector(vector, vector, firsts)

    def address(self, array: Any, at: Any, count: int) -> Any:
        """Of `count` elements of a contiguous array, from the start of its row or element `at`."""
        value, kind = array
        if kind.layout != "C":
            raise numba.TypingError("expected a contiguous array")
        builder, parts = (
            self.builder,
            self.context.make_array(kind)(self.context, self.builder, value),
        )
        first = self.cast(at, numba.intp)
        for length in cgutils.unpack_tuple(builder, parts.shape)[1:]:
            first = builder.mul(first, length)
        if self.context.enable_boundscheck and count:
            for index in (first, builder.add(first, first.type(count - 1))):
                cgutils.do_boundscheck(self.context, builder, index, parts.nitems)
        return builder.gep(parts.data, [first])

    def vector_address(self, array: Any, at: Any, count: int) -> Any:
        vector = ir.VectorType(self.context.get_data_type(array[1].dtype), count)
        return self.builder.bitcast(self.address(array, at, count), vector.as_pointer())

    def load(self, array: Any, at: Any, count: int) -> Any:
        return self.builder.load(self.vector_address(array, at, count), align=1)

    def as_bits(self, truths: Any) -> Any:
        packed = self.builder.bitcast(truths, ir.IntType(truths.type.count))
        return self.builder.zext(packed, _WORD)


_WORD = ir.IntType(64)


def _prefetch(emit: Emitter, array: Any, at: Any) -> None:
    address = emit.builder.bitcast(emit.address(array, at, 0), cgutils.voidptr_t)
    to_read, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
    emit.call("prefetch.p0", ir.VoidType(), address, to_read, keep_close, is_data)


def _between(emit: Emitter, text: Any, at: Any, low: Any, high: Any) -> Any:
    window = emit.load(text, at, WINDOW)
    least, most = (emit.repeat(emit.cast(edge, numba.uint8), WINDOW) for edge in (low, high))
    compare = emit.builder.icmp_unsigned
    return emit.as_bits(
        emit.builder.and_(compare(">=", window, least), compare("<=", window, most))
    )


# Starts to bring an array's row or element into the cache. Safe even past the end.
prefetch: Callable[[NDArray[Any], Any], None] = instruction(numba.void, _prefetch)
# A bit for each of the `WINDOW` bytes from a position, set if it lies from `low` to `high`.
between: Callable[[Bytes, int, int, int], np.uint64] = instruction(numba.uint64, _between)
# The eight bytes from a position, the first lowest.
eight_bytes: Callable[[Bytes, int], np.uint64] = instruction(
    numba.uint64, lambda emit, text, at: emit.builder.bitcast(emit.load(text, at, 8), _WORD)
)
# The place of the lowest set bit, or 64.
lowest_bit: Callable[[np.uint64], int] = instruction(
    numba.int64, lambda emit, bits: emit.builder.cttz(bits[0], cgutils.false_bit)
)
count_bits: Callable[[np.uint64], int] = instruction(
    numba.int64, lambda emit, bits: emit.builder.ctpop(bits[0])
)
