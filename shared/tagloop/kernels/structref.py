"""Hands a kernel many arrays at the cost of one. Otherwise numba checks each, on every call."""

from typing import Any

import numba
from numba.core.runtime.context import NRTContext
from numba.experimental import structref

from tagloop.kernels import kernel


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class Box[Content](structref.StructRefProxy):  # type: ignore[misc]
    @property
    def type(self) -> object:
        """What a kernel is compiled for: the types of all that the box holds."""
        return self._numba_type_


structref.define_proxy(Box, _BoxType, ["content"])


@kernel
def boxed[Content](content: Content) -> Box[Content]:
    return Box(content)


def content_of[Content](box: Box[Content]) -> Content:
    """Borrow what a box holds. Only for functions that count no references."""
    raise TypeError("this runs only within a kernel")


numba.extending.type_callable(content_of)(lambda _: lambda box: box.field_dict["content"])


@numba.extending.lower_builtin(content_of, _BoxType)  # type: ignore[untyped-decorator]
def _read_content(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if context.enable_nrt:
        raise numba.TypingError("only an inline function or a stage may open a box")
    memory = context.make_helper(builder, signature.args[0], values[0]).meminfo
    address = NRTContext(context, True).meminfo_data(builder, memory)
    model = context.data_model_manager[signature.return_type]
    return builder.load(builder.bitcast(address, model.get_value_type().as_pointer()))
