"""Cluster multi-view data that cannot be fully trusted.

Public names are imported on first use, so that the command line starts without loading PyTorch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewmend import datasets, metrics, plot
    from viewmend.data.views import Views
    from viewmend.errors import InputError
    from viewmend.estimators.airmvc import AIRMVC
    from viewmend.estimators.dealmvc import DealMVC
    from viewmend.estimators.loading import load
    from viewmend.estimators.viewmend import ViewMend
    from viewmend.io.reading import read

# Idle OpenMP threads spin for milliseconds by default. A fit is thousands of small operations, so two
# programs that share the cores then slow each other thirtyfold. It counts only if PyTorch loads later.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

__version__ = "0.2.0"
__all__ = [
    "AIRMVC",
    "DealMVC",
    "InputError",
    "ViewMend",
    "Views",
    "datasets",
    "load",
    "metrics",
    "plot",
    "read",
]

_HOMES = {
    "AIRMVC": "estimators.airmvc",
    "DealMVC": "estimators.dealmvc",
    "InputError": "errors",
    "ViewMend": "estimators.viewmend",
    "Views": "data.views",
    "load": "estimators.loading",
    "read": "io.reading",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"viewmend.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"viewmend.{name}")
    raise AttributeError(f"module 'viewmend' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
