import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import NAMES, Toy, blobs, damaged, frames

from viewmend import Views
from viewmend.data.convert import Backed
from viewmend.data.layout import arrange_first
from viewmend.data.matrix import CHUNK_ROWS, in_memory
from viewmend.mend.patching import Patch
from viewmend.mend.restoring import restore

TRUE = blobs(seed=1)
BAD = damaged(TRUE)
CHANGED = [[0, 0], [1, 1], [2, 2], [3, 0], [6, 1]]
NEAR = 8  # groups lie 20 apart, with a spread of 1


@pytest.fixture(scope="module")
def expected(toy_model):
    return toy_model.mend(BAD)


def test_bad_rows_are_rebuilt_and_all_others_keep_every_bit(toy_model):
    mended, mask = toy_model.mend(BAD, return_mask=True)
    assert np.argwhere(mask).tolist() == CHANGED
    for new, old, true, changed in zip(mended, BAD, TRUE, mask.T, strict=True):
        assert new[~changed].tobytes() == old[~changed].tobytes()
        assert_allclose(new[changed], true[changed], atol=NEAR)
    assert_array_equal(mended[1][6, [0, 2, 3]], BAD[1][6, [0, 2, 3]])


def test_a_lower_threshold_leaves_more_alone(toy_model):
    mask = toy_model.mend(BAD, threshold=0.1, return_mask=True)[1]
    assert np.argwhere(mask).tolist() == [cell for cell in CHANGED if cell != [3, 0]]


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (torch.tensor, np.asarray),
        (lambda m: torch.tensor(m).to_sparse(), lambda t: t.to_dense().numpy()),
        (sparse.csc_matrix, lambda m: m.toarray()),
        (sparse.csr_array, lambda m: m.toarray()),
        (pd.DataFrame, np.asarray),
        (lambda m: pd.DataFrame(m, dtype="Float64"), lambda f: f.to_numpy(float, na_value=np.nan)),
        (lambda m: pd.DataFrame(m).astype(pd.SparseDtype(float, 0)), lambda f: f.sparse.to_dense()),
    ],
)
def test_each_table_comes_back_in_its_own_type(make, read):
    model = Toy().fit(blobs())
    X = [make(matrix) for matrix in BAD]
    for new, old, values in zip(model.mend(X), X, model.mend(BAD), strict=True):
        assert type(new) is type(old)
        assert str(getattr(new, "dtypes", getattr(new, "layout", ""))) == str(
            getattr(old, "dtypes", getattr(old, "layout", ""))
        )
        assert_allclose(read(new), values, atol=1e-3)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_a_cut_matrix_keeps_its_column_order_and_its_other_columns(form):
    def table(matrices):
        return form(np.hstack([np.arange(90.0)[:, None], matrices[2], matrices[0][:, ::-1], matrices[1]]))

    model = Toy(view_columns={"a": range(9, 3, -1), "b": slice(10, 14), "c": [1, 2, 3]}).fit(table(blobs()))
    mended, values = model.mend(table(BAD)), table(model.mend(BAD))
    assert_allclose(*(m.toarray() if sparse.issparse(m) else m for m in (mended, values)), atol=1e-3)


def test_integers_stay_exact():
    def table(matrices):
        a, b, c = frames([matrix.round() for matrix in matrices]).values()
        a["a0"] = a["a0"].astype(np.uint8)
        a["stamp"] = 2**60 + np.arange(90)
        return pd.concat([a, b.astype(np.int64), c], axis=1)

    X = table(TRUE)
    model = Toy(view_columns={"a": slice(6), "b": slice(7, 11), "c": slice(11, 14)}).fit(X)
    X.loc["s0", ["b0", "b1"]], X.loc["s1", "a1"] = 500, np.nan
    mended = model.mend(X)
    assert mended.dtypes.equals(X.dtypes)
    assert np.argwhere((mended != X).any(axis=1).to_numpy()).ravel().tolist() == [0, 1]
    assert mended["stamp"].equals(X["stamp"])
    assert_allclose(mended.drop(columns="stamp"), table(TRUE).drop(columns="stamp"), atol=NEAR)


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_a_large_integer_beside_a_filled_cell_keeps_its_digits(dtype):
    X = pd.DataFrame({"stamp": pd.array([2**60 + 1], dtype), "x": [np.nan]})
    patch = Patch(np.array([0]), np.array([[2.0**60, 0.5]]))
    assert restore(X, arrange_first(X)[0], [patch]).to_dict("list") == {"stamp": [2**60 + 1], "x": [0.5]}


@pytest.mark.parametrize("dtypes", [np.int32, {"b0": np.int16, "b2": "Int8"}])
def test_a_frame_gains_the_samples_it_lacked_and_keeps_its_order(toy_model, dtypes):
    X = frames(TRUE)
    X["b"] = X["b"].round().astype(dtypes).iloc[:2:-1, ::-1].rename_axis("cell")
    mended, mask = toy_model.mend(X, return_mask=True)
    pd.testing.assert_frame_equal(mended["b"][:87], X["b"])
    assert mended["b"].index[87:].tolist() == ["s0", "s1", "s2"]
    assert_allclose(mended["b"].iloc[87:, ::-1].astype(float), TRUE[1][:3], atol=NEAR)
    assert np.argwhere(mask).tolist() == [[0, 1], [1, 1], [2, 1]]


@pytest.mark.filterwarnings("ignore:From 0.4:FutureWarning")
def test_a_mudata_gains_cells_and_modalities_and_keeps_its_annotations(toy_model):
    a, b, _ = frames(TRUE).values()
    data = mudata.MuData({"a": anndata.AnnData(a), "b": anndata.AnnData(b[3:])})
    data["b"].X = sparse.csr_matrix(data["b"].X)
    data["b"].obs["donor"], data["b"].var["isotype"], data.obs["site"] = "d1", True, "Oslo"
    mended = toy_model.mend(data)
    assert mended.obs_names.equals(data.obs_names)
    assert (mended.obs["site"] == "Oslo").all()
    assert (mended["b"].obs["donor"].count(), mended["b"].var["isotype"].all()) == (87, True)
    assert isinstance(mended["b"].X, sparse.csr_matrix)
    assert_allclose(mended["b"].to_df().loc[b.index], b, atol=NEAR)
    assert_allclose(mended["c"].X, TRUE[2], atol=NEAR)
    assert (data["b"].n_obs, list(data.mod)) == (87, ["a", "b"])


def test_an_absent_view_is_rebuilt_whole(toy_model):
    a, b, c = TRUE
    assert_allclose(toy_model.mend([a, None, c])[1], b, atol=NEAR)
    mended = toy_model.mend({"a": frames(TRUE)["a"]})
    pd.testing.assert_frame_equal(mended["b"], frames(TRUE)["b"], atol=NEAR, check_dtype=False)
    views, mask = toy_model.mend(Views([c, a], ["test_c", "test_a"], range(90)), return_mask=True)
    assert (views.names, views.columns[2]) == (["test_c", "test_a", "b"], ["b0", "b1", "b2", "b3"])
    assert (mask == [False, True, False]).all()


def test_lazy_views_stay_lazy_and_keep_ids_and_labels(toy_model, expected):
    views = Views([Backed(matrix) for matrix in BAD], NAMES, range(90), np.arange(90) % 3)
    mended = toy_model.mend(views)
    assert_array_equal(mended.sample_ids, views.sample_ids)
    assert_array_equal(mended.labels, views.labels)
    for lazy, values in zip(mended.matrices, expected, strict=True):
        assert not in_memory(lazy)
        assert_array_equal(lazy[:], values)


def test_rows_in_later_chunks_are_mended_in_place(toy_model):
    true = blobs(CHUNK_ROWS + 90)
    X = [
        np.vstack([matrix[:-90], end])
        for matrix, end in zip(true, damaged([m[-90:] for m in true]), strict=True)
    ]
    mended, mask = toy_model.mend(X, return_mask=True)
    assert (np.argwhere(mask) - [CHUNK_ROWS, 0]).tolist() == CHANGED
    assert_allclose(mended[0][mask[:, 0]], true[0][mask[:, 0]], atol=NEAR)


def test_one_view_has_nothing_to_be_rebuilt_from():
    mended, mask = Toy().fit(TRUE[0]).mend(BAD[0], return_mask=True)
    assert mended.tobytes() == BAD[0].tobytes()
    assert not mask.any()
