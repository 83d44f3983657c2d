"""Batches, as users meet them."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from toy import STUCK, Toy, blobs, frames

import viewmend
from viewmend import AIRMVC, DealMVC, InputError, ViewMend, Views
from viewmend.datasets import make_views
from viewmend.distributed import as_dask, write_parquet

N = 300
TYPES, SITE = np.arange(N) % 3, np.repeat(["north", "south", "east"], N // 3)


def in_batches(matrices):
    """The south reads higher, and the east's first view is in a unit a hundred times smaller."""
    matrices = [matrix + 4 * (SITE == "south")[:, None] for matrix in matrices]
    matrices[0][SITE == "east"] *= 100
    return [matrix.round(2) for matrix in matrices]


TRUE = in_batches(blobs(N))
BAD = [matrix.copy() for matrix in TRUE]
BAD[0][250], BAD[0][251, 2], BAD[1][::15, 1], BAD[0][7::20] = np.nan, np.nan, -999, STUCK


@pytest.fixture(scope="module")
def model():
    return ViewMend(3, random_state=0).fit(frames(BAD), batch=SITE)


@pytest.mark.parametrize("method", [ViewMend, AIRMVC, DealMVC])
def test_every_method_clusters_by_type(method):
    model = method(3, random_state=0).fit(TRUE, batch=SITE)
    assert adjusted_rand_score(TYPES, model.labels_) > 0.95
    assert_array_equal(model.predict([x[::-7] for x in TRUE], batch=SITE[::-7]), model.labels_[::-7])


def test_fill_values_and_stuck_readings_survive_and_nothing_else_is_a_fault(model):
    rows = model.find_issues(frames(BAD), batch=SITE).query("issue != 'missing'")
    assert set(rows["sample"]) == {f"s{i}" for i in range(7, N, 20)}
    cells = model.find_cell_issues(frames(BAD), batch=SITE).query("view != 'a'")
    assert cells["value"].tolist() == [-999] * 20


def test_mend_writes_in_the_batchs_own_units(model):
    mended = [table.to_numpy() for table in model.mend(frames(BAD), batch=SITE).values()]
    for new, bad, true in zip(mended, BAD, TRUE, strict=True):
        assert_array_equal(new[bad == true], true[bad == true])
        assert_array_equal(new, new.round(2))
    assert_allclose(mended[0], TRUE[0], atol=500)
    assert_allclose(mended[1], TRUE[1], atol=3.9)


def test_a_series_goes_by_id_and_a_model_file_holds_the_correction(model, tmp_path):
    model.save(tmp_path / "model")
    site = pd.Series(SITE, frames(BAD)["a"].index).sample(frac=1, random_state=0)
    loaded = viewmend.load(tmp_path / "model")
    assert_array_equal(loaded.transform(frames(BAD), batch=site), model.embedding_)
    assert_array_equal(*(m.transform(frames(BAD), batch=["new"] * N) for m in (loaded, model)))


def test_an_unseen_batch_is_mapped_onto_the_clusters(model):
    new = [7 * matrix[TYPES < 2] + 30 for matrix in blobs(N, seed=1)]
    found = model.assess(frames(new), batch=["west"] * 200)
    assert_array_equal(found.proba.argmax(1), model.labels_[TYPES[TYPES < 2]])
    assert (found.clean_proba < 0.5).mean() < 0.02
    assert model.batches_.names == ["north", "south", "east"]


def test_dask_gives_what_memory_does(model, tmp_path):
    views, site = Views(frames(BAD)), np.where(SITE == "east", "unseen", SITE)
    lazy = as_dask(views, 8000)
    assert_array_equal(model.predict(lazy, batch=site).compute(), labels := model.predict(views, batch=site))
    mended = model.mend(views, batch=site)
    assert_allclose(model.mend(lazy, batch=site).matrices[0][:], mended.matrices[0])
    write_parquet(model, lazy, tmp_path, mend=True, batch=site)
    assert_array_equal(pd.read_parquet(tmp_path / "labels.parquet")["cluster"], labels)
    assert_allclose(pd.read_parquet(tmp_path / "mended/a.parquet").iloc[:, 1:], mended.matrices[0])
    assert (
        adjusted_rand_score(TYPES, Toy().fit(as_dask(Views(TRUE), 8000), batch=SITE).labels_.compute()) == 1
    )


@pytest.mark.filterwarnings("error")
def test_a_named_column_is_no_feature_and_is_found_again():
    tables = frames(TRUE)
    tables["b"] = tables["b"].assign(site=SITE)
    model = Toy().fit(tables, batch="site")
    assert model.layout_.widths == [6, 4, 3]
    assert_array_equal(model.predict(tables), model.labels_)
    assert model.mend(tables)["b"]["site"].tolist() == SITE.tolist()
    cells = anndata.AnnData(TRUE[0], pd.DataFrame({"site": SITE}, tables["a"].index))
    assert adjusted_rand_score(TYPES, Toy().fit(cells, batch="site").annotate(cells).obs["viewmend"]) == 1


def test_sparse_counts_come_back_sparse_whole_and_at_their_batchs_depth():
    views = make_views(N, 3, (600, 500), sparse=True, terms_per_row=120, random_state=0).matrices
    deep = sparse.diags_array(np.where(SITE == "east", 5.0, 1))
    views = [sparse.csr_array(deep @ matrix) for matrix in views]
    lacking = views[0].tolil()
    lacking[[0, N - 1]] = 0
    lacking[[0, N - 1], 0] = np.nan
    X = [lacking.tocsr(), views[1]]
    mended = ViewMend(3, random_state=0).fit(X, batch=SITE).mend(X, batch=SITE)[0]
    assert sparse.issparse(mended)
    assert_array_equal(mended.data, mended.data.round())
    assert 3 < mended[[N - 1]].sum() / mended[[0]].sum() < 8


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (SITE[1:], "299 values for 300 samples"),
        ([None, *SITE[1:]], "no value for 1 of the 300 samples, such as 's0'"),
        (np.r_[np.ones(N - 1), np.nan], "no value for 1 "),
        (pd.Series(SITE, frames(TRUE)["a"].index)[2:], "no value for 2 "),
        (np.arange(N), "300 different values for 300 samples"),
        (np.zeros((N, 2)), "one value a sample"),
        ("plant", "no table has"),
    ],
)
def test_bad_batches_are_refused(batch, words):
    with pytest.raises(InputError, match=words):
        Toy().fit(frames(TRUE), batch=batch)


def test_batches_are_given_at_both_ends_or_neither(model, toy_model):
    with pytest.raises(InputError, match="fitted with batches"):
        model.predict(frames(TRUE))
    with pytest.raises(InputError, match="fitted without batches"):
        toy_model.predict(frames(TRUE), batch=SITE)
