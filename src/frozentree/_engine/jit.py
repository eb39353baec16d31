"""When kernels run compiled. This is the only module that imports Numba.

Loading Numba takes about half a second, so kernels run as plain Python until a process has
asked for about as much work as that would pay for.
"""

import functools
import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from frozentree._model.cells import halfway
from frozentree._model.stats import TOLERANCE

F = TypeVar("F", bound=Callable[..., Any])

PLAIN_STEPS = 150_000
"""The work, in visits to a cell, that a process does before it turns to compiled kernels."""

_KERNEL_MODULES = (
    "arrays",
    "scoring",
    "thresholds",
    "categories",
    "search",
    "splitting",
    "measuring",
    "routing",
    "pricing",
    "raising",
)
# Kernels allocate nothing, so they can do without Numba's atomic reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_lock = threading.Lock()
_forced: bool | None = None
_steps = 0


def kernel(function: F, steps: int) -> F:
    """The function, compiled or not, for a job of about this many visits to a cell."""
    global _steps
    _steps += steps
    if not (_steps > PLAIN_STEPS if _forced is None else _forced):
        return np.errstate(all="ignore")(function)  # Compiled code overflows in silence too.
    with _lock:
        return cast("F", _compile(function))


@contextmanager
def compiled(choice: bool) -> Iterator[None]:
    """Force the choice, in every thread, for the length of a block."""
    global _forced
    before, _forced = _forced, choice
    try:
        yield
    finally:
        _forced = before


@functools.cache
def _compile(function: Callable[..., Any]) -> Any:
    import numba

    # Numba's cache watches only the entry point's own file, and files it under this name.
    checks = "_checked" if numba.config.BOUNDSCHECK else ""
    function.__qualname__ = f"{function.__name__}_{_register_helpers()}{checks}"
    try:
        return numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    except RuntimeError:  # No cache folder is writable.
        return numba.njit(function, nogil=True, **_OPTIONS)


@functools.cache
def _register_helpers() -> str:
    """Let compiled code call every function in the kernel modules; return their digest."""
    from numba.extending import register_jitable

    register_jitable(**_OPTIONS)(halfway)
    digest = hashlib.sha256(
        Path(__file__).read_bytes() + f"{TOLERANCE}{inspect.getsource(halfway)}".encode()
    )
    for name in _KERNEL_MODULES:
        module = import_module(f"frozentree._engine.{name}")
        digest.update(inspect.getsource(module).encode())
        for _, helper in inspect.getmembers(module, inspect.isfunction):
            if helper.__module__ == module.__name__:
                register_jitable(forceinline=True, **_OPTIONS)(helper)
    return digest.hexdigest()[:12]
