"""A callback that a long job, such as a recount, tells how many more questions it has done."""

from collections.abc import Callable

type Progress = Callable[[int], object]
