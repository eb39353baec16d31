"""When kernels run compiled.

A kernel runs as plain Python until the work done that way, with the work in hand, would have paid
for loading it from the cache, or for compiling it if it is not there. Work is counted in *steps*:
one is a visit to a cell, which takes plain Python about a third of a microsecond. Both ways give
the same result.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from frozentree._engine.jit import disk_cache
from frozentree._engine.jit.dependencies import dependencies, parameter_types

IMPORT_STEPS = 400_000
"""The cost of importing Numba."""
LOAD_STEPS = 5_000
"""The cost of loading a kernel from the cache."""
COMPILE_STEPS = 120
"""The cost of compiling, for each byte of bytecode. It is a quarter of the true cost, because
compiling also serves every later process."""

_lock = threading.Lock()
_loaded: dict["Kernel", Any] = {}
_forced: bool | None = None
_plain_steps = 0


class Kernel(NamedTuple):
    """What is compiled and cached as one piece: a function, and the criterion that it takes first.

    A kernel can be an argument of another, which calls it through a pointer.
    """

    function: Callable[..., Any]
    criterion: Any = None

    def __call__(self, steps: int, *arguments: Any) -> Any:
        """Run it on a job of about this many steps."""
        is_compiled = prepare([self], steps)
        if not is_compiled:
            count_plain(steps)
        return call(self, is_compiled, *arguments)


def prepare(kernels: Iterable[Kernel], steps: float) -> bool:
    """Say whether a job of so many steps should run compiled, and if so, load these kernels."""
    global _plain_steps
    absent = [kernel for kernel in kernels if kernel not in _loaded]
    if _forced is False or not absent:
        return _forced is not False
    spare = _plain_steps + steps - IMPORT_STEPS * ("numba" not in sys.modules)
    spare -= LOAD_STEPS * len(absent)
    if not _forced and (spare < 0 or spare < sum(map(_compile_steps, absent))):
        return False
    load(absent)
    _plain_steps = 0
    return True


def is_worth_compiling(cost: float, steps: float) -> bool:
    """Whether to pay so many steps for compiling something else, before a job of `steps`."""
    return _plain_steps + steps >= cost if _forced is None else _forced


def count_plain(steps: int) -> None:
    global _plain_steps
    _plain_steps += steps


@cache
def _compile_steps(kernel: Kernel) -> int:
    needed = dependencies(*kernel)
    if disk_cache.has_any(needed.name):
        return 0
    return COMPILE_STEPS * sum(len(function.__code__.co_code) for function in needed.functions)


def load(kernels: Iterable[Kernel]) -> None:
    """Compile in the calling thread, and not in a worker, so that Ctrl-C can interrupt it."""
    from frozentree._engine.jit import compiler

    with _lock:
        for kernel in kernels:
            if kernel not in _loaded:
                _loaded[kernel] = compiler.load(*kernel, _say_compiling)


@cache
def _say_compiling() -> None:
    """Once in a process, and only where someone is watching."""
    if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
        print("frozentree is compiling its kernels, which are then cached.", file=sys.stderr)


@contextmanager
def compiled(choice: bool) -> Iterator[None]:
    """Force the choice, in every thread, for the length of a block."""
    global _forced
    before, _forced = _forced, choice
    try:
        yield
    finally:
        _forced = before


def call(kernel: Kernel, is_compiled: bool, *arguments: Any) -> Any:
    """Run a kernel that has been through `prepare`, with any that are among its arguments."""
    given = _converted(arguments, parameter_types(kernel.function, kernel.criterion), is_compiled)
    if is_compiled:
        return _loaded[kernel].entry_point(*[None] * bool(kernel.criterion), *given)
    return _plain(kernel)(*given)


def _plain(kernel: Kernel) -> Any:
    return partial(kernel.function, kernel.criterion) if kernel.criterion else kernel.function


def _converted(values: Iterable[Any], types: Iterable[Any], is_compiled: bool) -> list[Any]:
    """Plain kernels get memoryviews, whose items are Python's own numbers and so are fast."""
    converted = []
    for value, kind in zip(values, types, strict=True):
        if type(kind) is str:
            # Compiled code trusts the layout, so a mistake here must not reach it.
            if value.dtype is not _dtype(kind) or value.strides != (value.itemsize,):
                assert value.dtype == kind, f"A kernel expected {kind}, not {value.dtype}."
                assert value.ndim == 1 and value.flags.c_contiguous  # noqa: PT018
            value = value if is_compiled else memoryview(value)
        elif type(kind) is tuple:
            value = value._make(_converted(value, kind, is_compiled))
        elif kind is Callable:
            if isinstance(value, Kernel):
                value = _loaded[value].address if is_compiled else _plain(value)
            elif is_compiled:
                value = value.address if value else 0
        else:
            value = kind(value)
        converted.append(value)
    return converted


_dtype = cache(np.dtype)
