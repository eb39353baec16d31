"""A user's impurity function, which kernels call through a pointer if Numba can compile it."""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from frozentree._engine.jit import policy
from frozentree._engine.jit.signatures import Floats
from frozentree._model.errors import OptionError
from frozentree._model.messages import shown

SLOWDOWN = 10
"""About how many plain steps a call of such a function takes."""
_COMPILE_STEPS = 500_000

_compiled: dict[object, Any] = {}


class UserFunction:
    """For one job. `address` is set once `prepare` has said yes."""

    def __init__(self, function: Callable[[Any], float]) -> None:
        self.function = getattr(function, "py_func", function)
        self.address, self._has_failed = 0, False

    def __call__(self, weights: Iterable[float]) -> float:
        given, name = np.array(weights), getattr(self.function, "__name__", shown(self.function))
        try:
            impurity = self.function(given.copy())
        except Exception as error:
            problem = f"raised {error!r}"
            raise OptionError(_message(name, problem, given)) from error
        if not isinstance(impurity, Real) or not math.isfinite(impurity):
            raise OptionError(_message(name, f"returned {shown(impurity)}", given))
        return float(impurity)

    def prepare(self, steps: float) -> bool:
        """Say whether the job can run compiled, and compile the function if that will pay."""
        if self.address or self._has_failed:
            return not self._has_failed
        key = _identity(self.function)
        if key not in _compiled and not policy.is_worth_compiling(_COMPILE_STEPS, steps):
            return False
        from frozentree._engine.jit.compiler import compile_impurity

        self._code = _compiled[key] if key in _compiled else compile_impurity(self.function)
        if key is not None:
            _compiled[key] = self._code
        self.address, self._has_failed = self._code.address if self._code else 0, not self._code
        return not self._has_failed


def _message(name: str, problem: str, weights: Floats) -> str:
    return (
        f"The criterion {name} {problem} for the class weights {shown(weights.tolist())}. "
        "It must return a finite number for any weights, of which some may be 0."
    )


def _identity(function: Any) -> object:
    """What compiling freezes: the code and all that it reads. `None` if any of that can change."""
    try:
        code, scope = function.__code__, function.__globals__
        reads = [scope[name] for name in code.co_names if name in scope]
        reads += [cell.cell_contents for cell in function.__closure__ or ()]
    except (AttributeError, ValueError):
        return None
    reads += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    is_fixed = all(type(value) in (int, float, bool) or _is_library(value) for value in reads)
    is_flat = not any(hasattr(constant, "co_names") for constant in code.co_consts)
    return (code, *map(repr, reads)) if is_fixed and is_flat else None


def _is_library(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__ in ("math", "numpy")
