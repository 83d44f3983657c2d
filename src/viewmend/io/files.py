"""Open a file through its compression, name it in errors, and notice when it changes."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewmend.data.limits import check_declared
from viewmend.errors import InputError, MissingExtraError
from viewmend.io.options import hint, listing


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[0] != "."]
        if len(members) != 1:
            names = listing([member.filename for member in members]) or "nothing"
            raise InputError(f"{path} holds {names}, and not one table. Unpack it, and name the files.")
        check_declared(path, members[0].file_size)
        return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def uncompressed(path: Path) -> Path:
    """The path without a final .gz, .bz2, .xz or .zip."""
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


def stem(path: Path) -> str:
    """The default name of a file's only view."""
    return uncompressed(path.absolute()).stem


def open_file(path: Path, encoding: str | None = None, newline: str | None = None) -> Any:
    """A file that may be compressed: as text if it has an encoding, else as bytes."""
    unpack = _UNPACKERS.get(path.suffix.lower())
    stream = unpack(path) if unpack else path.open("rb")
    return io.TextIOWrapper(stream, encoding, newline=newline) if encoding else stream


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report whatever a library raises on a damaged or foreign file as a fault of that file."""
    try:
        yield
    except InputError, MissingExtraError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {error.encoding} text. Name its {hint('encoding')}.") from error
    except Exception as error:  # the parsers of a dozen formats share no narrower base class
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path} cannot be read: {cause}") from error


@dataclass(frozen=True)
class Stamp:
    """The state of a file, or of all the files in a folder, at the time of reading."""

    path: Path
    state: int

    @classmethod
    def of(cls, path: Path) -> Stamp:
        files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
        return cls(path.absolute(), hash(tuple((s.st_size, s.st_mtime_ns) for s in map(Path.stat, files))))

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a later read. The check comes last, so that it also sees a change made meanwhile."""
        try:
            with blaming(self.path):
                yield
        finally:
            if not self.path.exists() or Stamp.of(self.path) != self:
                raise InputError(f"{self.path} has changed since it was read. Read it again.")
