"""What a kernel is made of, read from the code in memory.

Source files play no part. So an install without them is cached like any other, and a process that
outlives an upgrade files its code under the old fingerprint, where no new process looks.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, get_origin, get_type_hints


class Dependencies(NamedTuple):
    name: str
    """The kernel's name, with a fingerprint of all the code, constants and types that it uses."""
    functions: tuple[FunctionType, ...]


@cache
def dependencies(function: Callable[..., Any], criterion: ModuleType | None = None) -> Dependencies:
    found: list[Any] = [function]
    facts: list[object] = []
    for item in found:
        uses = list(hints(item).values())
        facts.append(item.__module__)  # The stored kernel imports these when it is loaded.
        if isinstance(item, FunctionType):
            facts += _contents(item.__code__)
            names = item.__code__.co_names
            scopes = [item.__globals__]
            if criterion:
                scopes += vars(criterion), vars(criterion.statistics)
            uses += [scope[name] for scope in scopes for name in names if name in scope]
        else:
            facts.append(item._fields)
        for used in uses:
            is_code = isinstance(used, FunctionType) or _is_struct(used)
            facts.append(used.__name__ if is_code or isinstance(used, ModuleType) else used)
            if is_code and used not in found:
                found.append(used)
    owner = [criterion.__name__.rpartition(".")[2]] if criterion else []
    name = "-".join([function.__name__, *owner, fingerprint(facts)])
    return Dependencies(name, tuple(item for item in found if isinstance(item, FunctionType)))


def _contents(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        yield from _contents(constant) if isinstance(constant, CodeType) else [constant]


def module_contents(module: ModuleType) -> list[object]:
    """The code of a module's own functions and methods."""
    defined = [v for v in vars(module).values() if getattr(v, "__module__", "") == module.__name__]
    defined += [
        method for kind in defined if isinstance(kind, type) for method in vars(kind).values()
    ]
    return [fact for v in defined if isinstance(v, FunctionType) for fact in _contents(v.__code__)]


def fingerprint(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def hints(annotated: Any) -> dict[str, Any]:
    return get_type_hints(annotated, include_extras=True)


def _is_struct(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "_fields")


@cache
def parameter_types(function: Callable[..., Any], criterion: object) -> tuple[Any, ...]:
    """For each parameter after the criterion: a dtype's name, a tuple of types, or a class."""
    given = [kind for name, kind in hints(function).items() if name != "return"]
    return tuple(map(_simplified, given[bool(criterion) :]))


def _simplified(kind: Any) -> Any:
    if _is_struct(kind):
        return tuple(map(_simplified, hints(kind).values()))
    return kind.__metadata__[0] if hasattr(kind, "__metadata__") else get_origin(kind) or kind
