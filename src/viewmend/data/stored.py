"""The parts that a model file may hold. Loading builds these and nothing else."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, overload


class Part(NamedTuple):
    """How a class is stored: under a kind and a version, with `fields` from stored name to attribute."""

    cls: type
    kind: str
    version: int
    fields: dict[str, str]


PARTS: dict[str, Part] = {}


@overload
def stored[T: type](kind: T, /) -> T: ...


@overload
def stored[T: type](kind: str, version: int, names: str = "", /) -> Callable[[T], T]: ...


def stored(kind: Any, version: int = 1, names: str = "", /) -> Any:
    """Register a dataclass, or a `torch.nn.Module` that `cls(**self.config)` rebuilds.

    `@stored("basis", 1, "centre directions")` gives the kind, the version and the stored name of each field
    in order, so the class and its fields can be renamed freely. A bare `@stored` takes their present names.

    A field may be a tensor, a NumPy array, a JSON value, another part, or a list, tuple or dict of these.
    A constant that predictions depend on belongs in a field, so that a file keeps its own value.

    To add a field, raise the version and give the field a default under which earlier files behave as they
    did. Any other change takes a new kind.
    """

    def register[T: type](cls: T, kind: str) -> T:
        fields = [f.name for f in dataclasses.fields(cls) if f.init] if dataclasses.is_dataclass(cls) else []
        if kind in PARTS and PARTS[kind].cls.__module__ != cls.__module__:
            raise TypeError(f"{kind} is already registered by {PARTS[kind].cls.__module__}.")
        PARTS[kind] = Part(cls, kind, version, dict(zip(names.split() or fields, fields, strict=True)))
        return cls

    return register(kind, kind.__name__) if isinstance(kind, type) else lambda cls: register(cls, kind)
