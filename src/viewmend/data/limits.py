"""Limits far above real use, checked before any memory or time is spent."""

from pathlib import Path

from viewmend.errors import InputError

MAX_VIEWS = 256
MAX_SAMPLES = 100_000_000
MAX_COLUMNS = 10_000_000
MAX_CLUSTERS = 2_000
MAX_DECLARED_BYTES = 256 * 2**30
MAX_EXPANSION = 2_000
"""How many times its own size a file may declare. Deflate packs a run of zeros about 1,000 to 1."""
ALWAYS_ALLOWED_BYTES = 64 * 2**20
_SAMPLE_BYTES = 64
"""About the least memory that a sample takes, even with an empty row: its ID, row pointer and results."""


def check_view_count(count: int) -> None:
    """Refuse more than `MAX_VIEWS` views."""
    if count > MAX_VIEWS:
        raise InputError(f"There are {count:,} views; the limit is {MAX_VIEWS:,}.")


def check_column_count(count: int, what: str) -> None:
    """Refuse a view of more than `MAX_COLUMNS` columns; `what` names it."""
    if count > MAX_COLUMNS:
        raise InputError(f"{what} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_cluster_count(count: int) -> None:
    """Refuse more than `MAX_CLUSTERS` clusters."""
    if count > MAX_CLUSTERS:
        raise InputError(f"{count:,} clusters were asked for; the limit is {MAX_CLUSTERS:,}.")


def check_declared(path: Path, size: int = 0, samples: int = 0, columns: int = 0, lazy: bool = False) -> None:
    """Refuse what a file or folder declares, before any of it is loaded.

    Args:
        size: the bytes that its values would take in memory.
        lazy: whether the values stay on disk, so that any amount that is really there will do.
    """
    if samples > MAX_SAMPLES:
        raise InputError(f"{path} declares {samples:,} samples; the limit is {MAX_SAMPLES:,}.")
    check_column_count(columns, str(path))
    size += _SAMPLE_BYTES * samples
    if size <= ALWAYS_ALLOWED_BYTES:
        return
    stored = sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))
    declares = f"{path} declares {size / 2**20:,.0f} MiB of data"
    if size > MAX_EXPANSION * stored:
        raise InputError(
            f"{declares} in {stored:,} bytes; the limit is {MAX_EXPANSION:,} times a file's size. "
            "It is damaged, or nearly all empty."
        )
    if size > MAX_DECLARED_BYTES and not lazy:
        raise InputError(f"{declares}; the limit for what is loaded whole is {MAX_DECLARED_BYTES >> 30} GiB.")
