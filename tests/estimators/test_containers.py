import copy
import pickle

import anndata
import mudata
import numpy as np
import pandas as pd
import pyarrow
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import NAMES, Toy, blobs, frames

from viewmend import InputError, Views

pytestmark = pytest.mark.filterwarnings("ignore:From 0.4:FutureWarning")
TRUTH = np.arange(90) % 3
CUT = {"a": slice(0, 6), "b": [6, 7, 8, 9], "c": range(10, 13)}


def joined(matrices):
    return pd.concat(frames(matrices).values(), axis=1)


def cells(tables):
    return mudata.MuData({name: anndata.AnnData(table) for name, table in tables.items()})


def typed_cells(matrices):
    data = anndata.AnnData(joined(matrices))
    data.var["feature_types"] = [name[0] for name in data.var_names]
    return data


def unsorted_csr(matrix):
    flipped = sparse.csr_matrix(matrix[:, ::-1])
    return sparse.csr_matrix((flipped.data, matrix.shape[1] - 1 - flipped.indices, flipped.indptr))


BY_NAME = {name: list(table) for name, table in frames(blobs()).items()}
CONTAINERS = {
    "Views": (lambda m: Views(m, NAMES), None),
    "list": (list, None),
    "tuple of nested lists": (lambda m: tuple(x.tolist() for x in m), None),
    "dict": (lambda m: dict(zip(NAMES, m, strict=True)), None),
    "sparse": (lambda m: [unsorted_csr(m[0]), sparse.csc_array(m[1]), sparse.coo_array(m[2])], None),
    "tensors": (lambda m: [torch.tensor(x, requires_grad=True) for x in m], None),
    "frames": (frames, None),
    "frames and an array": (lambda m: [*frames(m[:2]).values(), m[2]], None),
    "pyarrow": (lambda m: {name: pyarrow.table(table) for name, table in frames(m).items()}, None),
    "cut by pattern, range and span": (joined, {"a": "a*", "b": "7-10", "c": "c0:c2"}),
    "MuData": (lambda m: cells(frames(m)), None),
    "AnnData with feature types": (typed_cells, None),
    "cut array": (np.hstack, CUT),
    "cut sparse matrix": (lambda m: sparse.csr_array(np.hstack(m)), CUT),
    "cut list of rows": (lambda m: list(np.hstack(m)), CUT),
    "cut frame with a text column": (lambda m: joined(m).assign(note="text"), BY_NAME),
    "cut AnnData": (lambda m: anndata.AnnData(joined(m)), BY_NAME),
}


def numbers(X):
    """Everything that could be changed in a container, in a form that compares exactly."""
    if isinstance(X, Views | mudata.MuData | dict):
        return numbers(X.matrices if isinstance(X, Views) else list(getattr(X, "mod", X).values()))
    if isinstance(X, list | tuple):
        return [numbers(item) for item in X]
    if sparse.issparse(X):
        return X.data.tobytes(), X.toarray().tobytes()
    if isinstance(X, anndata.AnnData):
        return X.X.tobytes(), X.obs.to_csv()
    X = X.to_pandas() if isinstance(X, pyarrow.Table) else X
    return X.to_csv() if isinstance(X, pd.DataFrame) else pickle.dumps(torch.as_tensor(X).tolist())


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_result_and_is_not_changed(name, toy_model):
    make, view_columns = CONTAINERS[name]
    X = make(blobs())
    before = copy.deepcopy(numbers(X))
    model = Toy(view_columns=view_columns).fit(X)
    assert_array_equal(model.labels_, TRUTH)
    assert_allclose(model.transform(X), toy_model.embedding_, rtol=1e-4)
    assert model.find_issues(X).empty
    mended = model.mend(X, threshold=0.5)
    assert type(mended) is type(X)
    assert mended is not X
    assert_array_equal(model.transform(mended), model.transform(X))
    assert numbers(X) == before


def test_a_list_of_rows_is_one_view():
    assert Toy().fit(blobs()[0].tolist()).view_names_ == ["view1"]


def test_frames_are_matched_by_index_in_order_of_first_appearance():
    a, b, c = frames(blobs()).values()
    model = Toy().fit([a.iloc[2:], b.iloc[::-1], c.drop("s7")])
    order = np.array([*range(2, 90), 1, 0])
    assert_array_equal(model.labels_, order % 3)
    assert np.argwhere(model.missing_).tolist() == [[5, 2], [88, 0], [89, 0]]


def test_results_follow_the_cells_of_a_mudata_whose_modalities_differ():
    a, b, c = frames(blobs()).values()
    data = cells({"a": a.iloc[5:], "b": b.iloc[::-1], "c": c.iloc[:70]})
    model = Toy().fit(data)
    truth = [int(name[1:]) % 3 for name in data.obs_names]
    assert model.labels_.tolist() == truth
    assert model.missing_.sum(axis=0).tolist() == [5, 0, 20]
    annotated = model.annotate(data)
    assert annotated.obs["viewmend"].astype(int).tolist() == truth
    assert_array_equal(annotated.obsm["X_viewmend"], model.embedding_)
    assert "viewmend" not in data.obs


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_a_backed_anndata_is_read(tmp_path, form):
    anndata.AnnData(form(np.hstack(blobs()))).write_h5ad(tmp_path / "cells.h5ad")
    model = Toy(view_columns=CUT, max_samples=40).fit(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"))
    assert_array_equal(model.labels_, TRUTH)


A, B, C = frames(blobs()).values()


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    ("X", "view_columns", "message"),
    [
        ([A, B.rename({"s1": "s0"})], None, "'view2' has the duplicate sample ID 's0'"),
        ([A, B.reset_index(drop=True)], None, r"'s0'.*\(0\) have no sample ID in common"),
        ([A.reset_index(drop=True), B.reset_index(drop=True)[:80]], None, "80 rows"),
        ([A, B[::-1], C.to_numpy()], None, "'view3' has no sample IDs"),
        ([A.astype(object).mask(A.iloc[4, 1] == A, "n.d."), B], None, "'a1' holds 'n.d.', .* row 's4'"),
        ([t.reset_index(names="id") for t in (A, B[::-1])], None, r"set_index\('id'\)"),
        ([A, None], None, "is None"),
        ([A, B * np.nan], None, "'view2' is missing for all"),
        (["rna.csv", "adt.csv"], None, r"viewmend\.read"),
        ([A, B.mask(B.iloc[7, 2] == B, -np.inf)], None, "'view2' holds -inf in row 7 .* 'b2'"),
        (sparse.csr_array(A.mask(A.iloc[3, 1] == A, 1e300)), None, "row 3 .* column 1"),
        ([A, B], {"x": [0]}, "cuts up one matrix"),
        (A, {"x": ["a0", "zz"]}, "'zz' picks nothing"),
        (A, {"x": slice(0, 9)}, "runs to column 9"),
        (A, {"x": [6]}, "of the 6 columns"),
        (A, {"x": []}, "selects no column"),
        (A, {"x": [0, 1], "y": ["a1"]}, "'a1' more than once"),
        (A[:0], None, "0 samples"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, view_columns, message):
    with pytest.raises(InputError, match=message):
        Toy(view_columns=view_columns).fit(X)
