"""Rebuild an estimator from a model file."""

import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from viewmend.data.streaming import assess_nothing
from viewmend.errors import InputError
from viewmend.estimators import format1
from viewmend.estimators.base import MultiViewClusterer
from viewmend.io.model_file import read_model_file, reporting_damage
from viewmend.prepare.torch_state import default_settings
from viewmend.training.device import resolve_device

_BUILT_IN = ("airmvc", "dealmvc", "viewmend")


def load(path: str | os.PathLike[str], device: str = "cpu") -> MultiViewClusterer:
    """Read what `save` wrote, onto `device`. No code in the file is run.

    The estimator predicts, finds issues and mends as the saved one did. It lacks the attributes that
    have a row a sample, such as `labels_`. Import a method of your own before loading its file.
    """
    for module in _BUILT_IN:  # Importing a method registers the classes that its files hold.
        import_module(f"viewmend.estimators.{module}")
    content = read_model_file(path, resolve_device(device), [format1.migrate])
    with reporting_damage(path):
        name = content["estimator"]
        cls = next((cls for cls in _descendants(MultiViewClusterer) if cls.__name__ == name), None)
        if cls is None:
            raise InputError(f"{path} holds a {name!r}, which is unknown here. Import that class first.")
        estimator = _rebuild(cls, content)
    estimator._device = resolve_device(device)
    return estimator


def without_samples(estimator: MultiViewClusterer) -> MultiViewClusterer:
    """What saving and loading would give: an estimator small enough to send to other processes."""
    return _rebuild(type(estimator), estimator._essentials())


@default_settings()
def _rebuild(cls: type, content: dict[str, Any]) -> MultiViewClusterer:
    estimator, fitted = cls(**content["params"]), content["fitted"]
    probe = assess_nothing(fitted["model"], fitted["layout"].widths)
    estimator._adopt(**fitted, embedding_width=probe.embedding.shape[1])
    return estimator


def _descendants(cls: type[Any]) -> Iterator[type]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
