"""Compiling a kernel with Numba, for the types that its annotations give."""

import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, get_args, get_origin

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult, Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from frozentree._engine.jit import disk_cache, numba_lanes, numba_types
from frozentree._engine.jit.dependencies import dependencies, fingerprint, hints, module_contents
from frozentree._engine.jit.numba_types import CriterionType, KernelType, SpanType, data_of

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}


class MachineCode(NamedTuple):
    entry_point: Callable[..., Any]
    address: int
    """Where other kernels call it."""
    owner: CompileResult


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise Ctrl-C again at the end, since ctypes swallows it in LLVM's calls back to Python."""
    usual, presses = signal.default_int_handler, []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def interrupt(number: int, frame: Any) -> None:
        presses.append(number)
        usual(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if presses:
            raise KeyboardInterrupt from None


@global_compiler_lock
@_interruptible()
def load(
    function: Callable[..., Any], criterion: ModuleType | None, announce: Callable[[], None]
) -> MachineCode:
    """The kernel from the cache, or else compiled and then cached."""
    name = f"{dependencies(function, criterion).name}-{_platform()}.kernel"
    if stored := disk_cache.read(name):
        result = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(stored))
    else:
        announce()
        result = _compiled(function, criterion)
        disk_cache.write(name, dumps(result._reduce()))
    return _machine_code(result)


def _machine_code(result: CompileResult) -> MachineCode:
    address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return MachineCode(result.entry_point, address, result)


def compile_impurity(function: Callable[[Any], float]) -> MachineCode | None:
    """A user's function of an array, as a function of a span, or `None` if Numba cannot do it."""
    signature = types.float64(SpanType(types.float64))
    try:
        jitted = numba.njit(function, boundscheck=True, error_model="numpy")
        adapter = numba.njit(signature)(lambda span: jitted(numba.carray(data_of(span), len(span))))
    except Exception:  # Numba raises many kinds, for the many things that it cannot compile.
        return None
    return _machine_code(adapter.overloads[signature.args])


@cache
def _platform() -> str:
    """A fingerprint of what else decides the machine code, the processor included."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    our_code = [*map(module_contents, (numba_types, numba_lanes, sys.modules[__name__]))]
    return fingerprint(
        [sys.version, numba.__version__, numba.config.BOUNDSCHECK, processor, our_code]
    )


def _compiled(function: Callable[..., Any], criterion: ModuleType | None) -> CompileResult:
    for helper in dependencies(function, criterion).functions[1:]:
        _make_callable(helper)
    *parameters, returned = hints(function).values()
    inputs = [CriterionType(criterion)] if criterion else []
    inputs += map(_numba_type, parameters[len(inputs) :])
    flags = {"release_gil": True, "no_cpython_wrapper": getattr(function, "is_inner", False)}
    library = cpu_target.target_context.codegen().create_library(function.__name__)
    library.enable_object_caching()
    return _run_numba(function, inputs, _numba_type(returned), library, **flags)


def _run_numba(function: Any, inputs: Any, returned: Any, library: Any, **settings: bool) -> Any:
    flags, typing, target = Flags(), cpu_target.typing_context, cpu_target.target_context
    # Kernels allocate nothing, so they can do without Numba's atomic reference counts.
    flags.error_model, flags.no_cfunc_wrapper, flags.nrt = "numpy", True, False
    for name, value in settings.items():
        setattr(flags, name, value)
    return compile_extra(typing, target, function, tuple(inputs), returned, flags, {}, library)


class _HelperLibrary(JITCodeLibrary):
    """The code of a function that kernels call, which is only ever inlined into them.

    Numba would optimise it and generate machine code at every level of calls. Leaving that to the
    kernel halves the time to compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _make_callable(helper: Callable[..., Any]) -> None:
    @cache
    def compiled(*inputs: Any) -> Any:
        library = _HelperLibrary(cpu_target.target_context.codegen(), helper.__name__)
        flags = dict.fromkeys(["no_compile", "no_cpython_wrapper", "forceinline"], True)
        return _run_numba(helper, inputs, None, library, **flags)

    @infer_global(helper)
    class Template(AbstractTemplate):
        def generic(self, inputs: Any, keywords: Any) -> Any:
            return compiled(*map(types.unliteral, inputs)).signature

    @lower_builtin(helper, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)


def _numba_type(kind: Any) -> Any:
    if hasattr(kind, "__metadata__"):
        [dtype] = kind.__metadata__
        return SpanType(types.uint8 if dtype == "bool" else getattr(types, dtype))
    if hasattr(kind, "_fields"):
        return types.BaseTuple.from_types([*map(_numba_type, hints(kind).values())], kind)
    if get_origin(kind) is Callable:
        parameters, returned = get_args(kind)
        return KernelType(_numba_type(returned)(*map(_numba_type, parameters)))
    return _SCALARS[type(None) if kind is None else kind]
