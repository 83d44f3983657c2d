"""Formats that one call turns into a DataFrame: Feather, JSON Lines, Stata, SAS and ARFF."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from viewmend.errors import require
from viewmend.io.contents import Contents
from viewmend.io.files import Stamp, open_file, stem
from viewmend.io.options import Options
from viewmend.io.origin import Source
from viewmend.io.tables.parsed import ParsedTable, from_frame


def _read(
    name: str, load: Callable[[Path], pd.DataFrame], path: Path, options: Options, contents: Contents
) -> list[ParsedTable]:
    file = Source(Stamp.of(path), name, partial(load, path.absolute()))
    return [from_frame(stem(path), str(path), file.cells(), file)]


def _feather(path: Path) -> pd.DataFrame:
    return require("pyarrow.feather", "parquet").read_feather(path)


def _json_lines(path: Path) -> pd.DataFrame:
    """Nothing is converted, so that an ID such as "007" stays text."""
    with open_file(path, "utf-8-sig") as stream:
        return pd.DataFrame([json.loads(line) for line in stream if line.strip()])


def _arff(path: Path) -> pd.DataFrame:
    from scipy.io.arff import loadarff

    with open_file(path, "utf-8-sig") as stream:
        frame = pd.DataFrame(loadarff(stream)[0])
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].mask(frame[name] == b"?").map(bytes.decode, na_action="ignore")
    return frame


read_feather = partial(_read, "feather", _feather)
read_json_lines = partial(_read, "jsonl", _json_lines)
read_stata = partial(_read, "stata", pd.read_stata)
read_sas = partial(_read, "sas", partial(pd.read_sas, encoding="latin-1"))
read_arff = partial(_read, "arff", _arff)
