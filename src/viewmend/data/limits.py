"""Limits far above real use, checked before any memory or time is spent."""

from viewmend.errors import InputError

MAX_VIEWS = 256
MAX_COLUMNS = 10_000_000
MAX_CLUSTERS = 2_000
MAX_DECLARED_BYTES = 256 * 2**30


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


def check_declared_bytes(count: int, what: str) -> None:
    """Refuse to load what a file declares to be over `MAX_DECLARED_BYTES` in memory; `what` names it."""
    if count > MAX_DECLARED_BYTES:
        raise InputError(
            f"{what} declares {count / 2**30:,.0f} GiB of data; "
            f"the limit for what is loaded whole is {MAX_DECLARED_BYTES // 2**30} GiB."
        )
