"""Write under a temporary name and rename on success, so that a failure leaves nothing half-written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from viewmend.errors import InputError


def refuse_existing(paths: Iterable[Path], force: bool) -> None:
    """Raise if any of the paths is taken, unless `force` is set."""
    for path in paths:
        if not force and os.path.lexists(path):
            raise InputError(f"{path} already exists. Overwrite it with --force (force=True in Python).")


@contextmanager
def atomic_file(path: str | os.PathLike[str], force: bool = False) -> Iterator[Path]:
    """Yield a temporary path of the same name; what is written there becomes `path` on success."""
    path = Path(path)
    refuse_existing([path], force)
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    with atomic_outputs(path.parent, force) as staging:
        yield staging / path.name


@contextmanager
def atomic_outputs(
    directory: str | os.PathLike[str], force: bool = False, stale: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder; on success its files and folders move into `directory`, made if need be.

    Nothing moves if a name is taken and `force` is not set. Entries named in `stale` are removed in the
    same step, and whatever else `directory` holds is left alone. A step that fails midway is undone.
    """
    directory = Path(directory).absolute()
    # Staging in the nearest folder that exists keeps the renames on one file system.
    home = next(folder for folder in (directory, *directory.parents) if folder.exists())
    if not home.is_dir():
        raise InputError(f"{home} is a file, not a folder.")
    with TemporaryDirectory(prefix=".viewmend-", dir=home) as scratch:
        staging, replaced = Path(scratch, "new"), Path(scratch, "old")
        staging.mkdir()
        replaced.mkdir()
        yield staging
        names = sorted(entry.name for entry in staging.iterdir())
        refuse_existing([directory / name for name in names], force)
        directory.mkdir(parents=True, exist_ok=True)
        # A file that replaces a file needs no clearing away, so a lone file is never absent for a moment.
        lone_file = len(names) == 1 and (staging / names[0]).is_file() and (directory / names[0]).is_file()
        old = sorted(name for name in {*stale, *names} if os.path.lexists(directory / name))
        away = [] if lone_file and old == names else [(directory / name, replaced / name) for name in old]
        _move_all(away + [(staging / name, directory / name) for name in names])


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
