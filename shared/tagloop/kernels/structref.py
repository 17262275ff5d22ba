"""Hands a kernel many arrays at the cost of one. Otherwise numba checks each, on every call."""

from typing import TYPE_CHECKING, Generic, TypeVar

import numba
from numba.experimental import structref

from tagloop.kernels import kernel

Content = TypeVar("Content")


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class Box(structref.StructRefProxy, Generic[Content]):  # type: ignore[misc]
    if TYPE_CHECKING:
        content: Content  # within a kernel


structref.define_proxy(Box, _BoxType, ["content"])


@kernel
def boxed(content: Content) -> Box[Content]:
    return Box(content)
