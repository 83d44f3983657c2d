"""The classes that a model file may hold. Loading builds these and nothing else."""

from typing import TypeVar

T = TypeVar("T", bound=type)

STORED: dict[str, type] = {}


def stored(cls: T) -> T:
    """Register a dataclass, or a `torch.nn.Module` that `cls(**self.config)` rebuilds, by its name.

    A dataclass's fields may be tensors, NumPy arrays, JSON values, other registered objects, and lists,
    tuples or dicts of these. The name is part of the file format.
    """
    other = STORED.setdefault(cls.__name__, cls)
    if other.__module__ != cls.__module__:
        raise TypeError(f"{cls.__name__} is already registered by {other.__module__}.")
    STORED[cls.__name__] = cls
    return cls
