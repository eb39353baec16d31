"""Pickling and `repr` for classes with optional keyword fields, which older pickles lack."""

from typing import Any

import attrs


def state_of(value: Any) -> dict[str, Any]:
    """`__getstate__`: the fields by name."""
    return attrs.asdict(value, recurse=False)


def restore(value: Any, state: dict[str, Any]) -> None:
    """`__setstate__`: a field that the pickle lacks gets its default."""
    value.__init__(**state)


def brief_repr(value: Any, *optional: str) -> str:
    """The usual `repr`, without those of the `optional` fields that have their defaults."""
    fields = []
    for field in attrs.fields(type(value)):
        own, field_repr = getattr(value, field.name), field.repr if callable(field.repr) else repr
        if field.name not in optional or own != field.default:
            fields.append(f"{field.name}={field_repr(own)}")
    return f"{type(value).__name__}({', '.join(fields)})"
