"""Errors that a user can put right. The command line prints them without a traceback."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data, a file or an option is at fault; the message names the cause."""


class TrainingError(RuntimeError):
    """Training cannot go on, as when a loss stops being finite."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed; the message holds the install command."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {module}. In your viewmend checkout, run: pip install ".[{extra}]"'
        ) from error
