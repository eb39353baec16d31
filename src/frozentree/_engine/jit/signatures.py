"""The annotations of kernels, from which their compiled types are derived. This needs no NumPy."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Ints: TypeAlias = NDArray[Any]
    Int32s: TypeAlias = NDArray[Any]
    Int16s: TypeAlias = NDArray[Any]
    Flags: TypeAlias = NDArray[Any]
    Bools: TypeAlias = NDArray[Any]
    Floats: TypeAlias = NDArray[Any]
else:
    Ints = Annotated[Any, "int64"]
    Int32s = Annotated[Any, "int32"]
    Int16s = Annotated[Any, "int16"]
    Flags = Annotated[Any, "uint8"]
    Bools = Annotated[Any, "bool"]
    Floats = Annotated[Any, "float64"]

F = TypeVar("F")


class Primitive:
    """A function that has machine code of its own, so that its Python is not compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __repr__(self) -> str:
        return self.function.__name__


@Primitive
def greatest(values: Floats) -> float:
    """`max`, under a name of its own so that compiled code can have a faster loop."""
    return max(values)  # type: ignore[no-any-return]


@Primitive
def frexp(number: float) -> tuple[float, int]:
    """The same for `math.frexp` of a positive, normal number, in a form that can be vectorised."""
    return math.frexp(number)


def inner(function: F) -> F:
    """Mark a kernel that only other kernels call, which saves compiling an entry from Python."""
    function.is_inner = True  # type: ignore[attr-defined]
    return function
