"""Write under a temporary name and rename on success, so that a failure leaves nothing half-written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
    refuse_misfit(path.parent, Path(path.name))
    with atomic_outputs(path.parent, force) as staging:
        yield staging / path.name


@contextmanager
def atomic_outputs(
    directory: str | os.PathLike[str], force: bool = False, stale: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder; on success `publish` what it holds, unless a name is taken and not forced."""
    with staging_folder(Path(directory)) as staging:
        yield staging
        refuse_existing([Path(directory, entry.name) for entry in sorted(staging.iterdir())], force)
        publish(staging, Path(directory), map(Path, stale))


@contextmanager
def staging_folder(directory: Path) -> Iterator[Path]:
    """Yield an empty, temporary folder from which files can be renamed into `directory`."""
    directory = directory.absolute()
    # Staging in the nearest folder that exists keeps the renames on one file system.
    home = next(folder for folder in (directory, *directory.parents) if os.path.lexists(folder))
    if not home.is_dir():
        raise InputError(f"{home} is a {'broken link' if not home.exists() else 'file'}, not a folder.")
    with TemporaryDirectory(prefix=".viewmend-", dir=home) as scratch:
        (staging := Path(scratch, "new")).mkdir()
        yield staging


def files_under(folder: Path) -> list[Path]:
    """The files at any depth, relative to the folder."""
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def publish(staging: Path, directory: Path, stale: Iterable[Path] = (), last: Path | None = None) -> None:
    """Move a staging folder's files into `directory`, and remove the `stale` ones there; or undo it all.

    Files move one by one, so no other file ever leaves its place, even if the process is killed. The file
    `last` leaves first and arrives last: while it is there, the others belong to it.
    """
    new = sorted(files_under(staging), key=lambda name: name == last)
    for name in new:
        refuse_misfit(directory, name)
    old = {name for name in (*new, *stale) if os.path.lexists(directory / name)}
    if len(new) == 1 and old <= set(new):  # One rename does it, so a lone file is never absent.
        old = set()
    away = enumerate(sorted(old, key=lambda name: (name != last, name)))
    folders = {folder for name in (*old, *new) for folder in name.parents[:-1]}
    try:
        _move_all(
            [(directory / name, staging.with_name(f"old{number}")) for number, name in away]
            + [(staging / name, directory / name) for name in new]
        )
    finally:
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # Only an empty folder goes.
                (directory / folder).rmdir()


def refuse_misfit(directory: Path, name: Path) -> None:
    """Raise if `directory` holds a folder in the place of the file `name`, or no folder on the way to it."""
    if (directory / name).is_dir() and not (directory / name).is_symlink():
        raise InputError(f"{directory / name} is a folder, not a file. Move it, or write elsewhere.")
    for folder in (directory / part for part in name.parents[:-1]):
        if folder.is_symlink() or folder.is_file():
            raise InputError(f"{folder} is a file or a link, not a folder. Move it, or write elsewhere.")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
