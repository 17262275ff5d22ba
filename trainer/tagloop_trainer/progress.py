"""How long work, such as a recount, says how many more questions it has dealt with."""

from collections.abc import Callable

type Progress = Callable[[int], object]
