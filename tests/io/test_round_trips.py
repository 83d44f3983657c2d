"""Whatever table a format's own library writes, `read` gives back."""

import tempfile
from pathlib import Path

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import mmwrite, savemat

from viewmend import Views, read
from viewmend.io.writing import write_views

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

WORDS = st.text("abNAé019e_-.,;' ", min_size=1, max_size=6).map(str.strip).filter(bool)
NUMBERS = st.floats(-1e9, 1e9, allow_subnormal=False) | st.integers(-5, 5).map(float)


@st.composite
def frames(draw):
    ids = draw(st.lists(WORDS.filter(lambda word: word[:2] != "'-"), min_size=2, max_size=8, unique=True))
    columns = draw(st.lists(WORDS.map("m{}".format), min_size=2, max_size=5, unique=True))
    values = draw(arrays(float, (len(ids), len(columns)), elements=NUMBERS))
    values[1:, 1:][draw(arrays(bool, values[1:, 1:].shape))] = np.nan
    return pd.DataFrame(values, pd.Index(ids, name="sample"), columns)


def save_h5(frame, path):
    with h5py.File(path, "w") as file:
        file["X"] = frame.to_numpy()


NAMED = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="NA"),
    "de.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "a.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16"),
    "a.xlsx": lambda frame, path: frame.to_excel(path),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.h5ad": lambda frame, path: anndata.AnnData(frame).write_h5ad(path),
    "a.h5mu": lambda frame, path: mudata.MuData({"a": anndata.AnnData(frame)}).write(path),
    "ours.csv": lambda frame, path: write_views(
        Views([frame.to_numpy()], ["ours"], frame.index, columns=[frame.columns]), path.parent
    ),
}
BARE = {
    "a.npy": lambda frame, path: np.save(path, frame.to_numpy()),
    "a.npz": lambda frame, path: np.savez(path, frame.to_numpy()),
    "sparse.npz": lambda frame, path: sparse.save_npz(path, sparse.csc_array(frame.to_numpy())),
    "a.mtx": lambda frame, path: mmwrite(path, sparse.coo_array(frame.to_numpy())),
    "a.mat": lambda frame, path: savemat(path, {"X": frame.to_numpy()}),
    "a.h5": save_h5,
    "a.zarr": lambda frame, path: zarr.save_array(path, frame.to_numpy()),
}


@pytest.mark.parametrize("name", [*NAMED, *BARE])
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(frame=frames())
def test_round_trip(name, frame):
    with tempfile.TemporaryDirectory() as folder:
        (NAMED | BARE)[name](frame, Path(folder, name))
        views = read(Path(folder, name))
    matrix = views.matrices[0]
    assert_allclose(matrix.toarray() if sparse.issparse(matrix) else matrix, frame, rtol=1e-14)
    if name in NAMED:
        assert (list(views.sample_ids), views.columns) == (list(frame.index), [list(frame.columns)])
