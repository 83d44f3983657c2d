"""Which reader takes which file. Readers are imported on first use, and their libraries with them."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from viewmend.errors import InputError
from viewmend.io.contents import uncompressed

READERS = {
    (".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ""): "delimited.read_delimited",
    (".xlsx", ".xlsm", ".xls", ".ods"): "excel.read_excel",
    (".parquet", ".pq"): "parquet.read_parquet",
    (".mat",): "matlab.read_matlab",
    (".npy",): "arrays.read_npy",
    (".npz",): "arrays.read_npz",
    (".mtx",): "market.read_market",
    (".h5", ".hdf5", ".hdf", ".h5ad", ".h5mu", ".zarr"): "arrays.read_store",
}
"""Each takes (path, options, contents) and adds its blocks to `contents`."""

CELL_READERS = {
    (".csv", ".tsv", ".txt", ".tab", ".dat", ".data"): "delimited.read_cells",
    (".xlsx", ".xlsm", ".xls", ".ods"): "excel.read_cells",
    (".parquet", ".pq"): "parquet.read_cells",
    (".npy",): "arrays.read_cells",
}
"""For files of labels. Each takes the same arguments and returns rows of text."""


def is_label_file(text: str) -> bool:
    """Whether the value of `labels` names a file and not a column."""
    suffix = uncompressed(Path(text)).suffix.lower()
    return bool(suffix) and any(suffix in suffixes for suffixes in READERS)


def find_reader(path: Path, readers: dict[tuple[str, ...], str]) -> Callable[..., Any]:
    """The reader for a file that exists and is not empty."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Save its data to one first.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    suffix = _folder_suffix(path) if path.is_dir() else uncompressed(path).suffix.lower()
    for suffixes, reader in readers.items():
        if suffix in suffixes:
            module, function = reader.split(".")
            return getattr(import_module(f"viewmend.io.formats.{module}"), function)
    known = " ".join(suffix for suffixes in readers for suffix in suffixes if suffix)
    raise InputError(f"{path} is of a type that cannot be read here. These can: {known}")


def _folder_suffix(path: Path) -> str:
    marks = {
        "zarr.json": ".zarr",
        ".zgroup": ".zarr",
        ".zarray": ".zarr",
        "*.mtx*": ".mtx",
        "*.parquet": ".parquet",
    }
    for pattern, suffix in marks.items():
        if any(path.glob(pattern)):
            return suffix
    raise InputError(
        f"{path} is a folder, but no Zarr store, Parquet table or Cell Ranger matrix. Name its files."
    )
