"""Which reader takes which file. Readers are imported on first use, and their libraries with them.

To add a format, write a function of `(path, options, contents)` in a module here, and list it in `READERS`.
It returns a `ParsedTable` for each table (`from_frame` makes one of a DataFrame) or `NamedArrays`; or a
`Block`, where the format itself says which axis holds the samples. IDs, labels and the command line follow
from that. Add a round trip to `tests/io/test_round_trips.py` and a row to docs/reference.md.
"""

from importlib import import_module
from pathlib import Path

from viewmend.data.images import holds_images, is_image_name
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents
from viewmend.io.files import blaming, uncompressed
from viewmend.io.options import Options
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.variables.variable import NamedArrays

Part = ParsedTable | NamedArrays | Block
"""What a reader finds: cells under a header, named arrays, or a matrix whose samples the format declares."""

_TEXT = "delimited.read_delimited"
_IMAGES = "a folder of images"
READERS = {
    (".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ".gct"): _TEXT,
    (".xlsx", ".xlsm", ".xls", ".ods"): "excel.read_excel",
    (".parquet", ".pq"): "parquet.read_parquet",
    (".feather", ".arrow", ".ipc"): "frames.read_feather",
    (".jsonl", ".ndjson"): "frames.read_json_lines",
    (".dta",): "frames.read_stata",
    (".xpt", ".sas7bdat"): "frames.read_sas",
    (".arff",): "frames.read_arff",
    (".rds", ".rdata", ".rda"): "r.read_r",
    (".mat",): "matlab.read_matlab",
    (".npy",): "arrays.read_npy",
    (".npz",): "arrays.read_npz",
    (".mtx",): "market.read_market",
    (".biom",): "biom.read_biom",
    (".h5", ".hdf5", ".hdf", ".h5ad", ".h5mu", ".zarr"): "arrays.read_store",
    (_IMAGES,): "images.read_images",
}
"""Each takes (path, options, contents) and returns a list of parts. Any other suffix is tried as text."""

_FOLDER_MARKS = {
    "zarr.json": ".zarr",
    ".zgroup": ".zarr",
    ".zarray": ".zarr",
    "*.mtx*": ".mtx",
    "*/matrix.mtx*": ".mtx",
    "*.parquet": ".parquet",
    "*=*/**/*.parquet": ".parquet",
}


def is_label_file(text: str) -> bool:
    """Whether the value of `labels` names a file and not a column."""
    return any(uncompressed(Path(text)).suffix.lower() in suffixes for suffixes in READERS)


def read_parts(path: Path, options: Options, contents: Contents) -> list[Part]:
    """What a file or a folder holds."""
    with blaming(path):
        module, function = _reader(path).split(".")
        parts = getattr(import_module(f"viewmend.io.formats.{module}"), function)(path, options, contents)
    for part in parts:
        part.path = path
    return parts


def _reader(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Save its data to one first.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if path.is_file() and is_image_name(path.name):
        raise InputError(f"{path} is one image. Name the folder that holds an image for each sample.")
    suffix = _folder_suffix(path) if path.is_dir() else uncompressed(path).suffix.lower()
    return next((reader for suffixes, reader in READERS.items() if suffix in suffixes), _TEXT)


def _folder_suffix(path: Path) -> str:
    for pattern, suffix in _FOLDER_MARKS.items():
        if any(path.glob(pattern)):
            return suffix
    if holds_images(path):
        return _IMAGES
    raise InputError(
        f"{path} is a folder, but no Zarr store, Parquet table, Cell Ranger matrix or set of images. "
        "Name its files."
    )
