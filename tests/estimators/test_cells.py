"""Bad cells and gaps, as users meet them."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from tables import as_views, patients
from toy import NAMES, Toy, blobs, damaged

import viewmend
from viewmend import AIRMVC, DealMVC, InputError, ViewMend, Views, datasets
from viewmend.distributed import as_dask, write_parquet

TRUE = patients()
BAD = TRUE.copy()
BAD.iloc[:90, 2] = -200
BAD.loc["p100", "weight"] *= 1000
BAD.loc["p101", "glucose"] *= -1
BAD.iloc[200:260, [0, 5, 7, 8]] = None
X = as_views(BAD)


@pytest.fixture(scope="module")
def model():
    return ViewMend(3, random_state=0).fit(X)


def joined(views):
    return pd.concat(views.values(), axis=1)


def differences(one, other):
    return (one != other) & ~(one.isna() & other.isna())


def test_cell_issues_say_what_to_act_on(model):
    issues, weight = model.find_cell_issues(X).set_index("sample"), TRUE.loc["p100", "weight"]
    assert list(issues) == ["view", "column", "value", "expected", "issue", "clean_proba", "detail"]
    assert issues["issue"].value_counts().to_dict() == {"fill": 90, "scale": 1, "sign": 1}
    assert issues.loc["p100", ["view", "column", "value", "expected"]].tolist() == [
        "body",
        "weight",
        1000 * weight,
        weight,
    ]
    assert issues.loc["p100", "detail"] == f"About 1,000 times the expected {weight:g}."
    assert issues.loc["p0", "detail"] == "The value -200 fills 15% of this column."
    assert issues["clean_proba"].is_monotonic_increasing
    assert list(model.find_cell_issues(as_views(TRUE))) == ["sample", *issues]


@pytest.mark.parametrize("method", [ViewMend, AIRMVC, DealMVC])
def test_a_bad_cell_is_a_gap_at_fit_and_at_predict(method):
    bad = [matrix.copy() for matrix in datasets.make_views(150, 3, (8, 6), random_state=0).matrices]
    gaps = [matrix.copy() for matrix in bad]
    bad[0][5, 2], bad[1][:20, 1], gaps[0][5, 2], gaps[1][:20, 1] = 9.96921e36, -999, np.nan, np.nan
    model, expected = (method(3, random_state=0).fit(views) for views in (bad, gaps))
    assert_array_equal(model.embedding_, expected.embedding_)
    assert_array_equal(expected.predict_clean_proba([bad[0], gaps[1]]), model.clean_proba_)


def test_a_method_sees_a_guess_in_each_gap_and_missing_rows_as_they_are():
    X, seen = damaged(blobs()), []
    Toy(callback=lambda matrices, _: seen.extend(matrices)).fit(X)
    assert np.isnan(seen[1]).sum(axis=1).nonzero()[0].tolist() == [1]
    assert seen[1][5, 1] == pytest.approx(blobs()[1][6, 1], abs=8)  # Sample 5 has no view, and is left out.


def test_only_bad_and_empty_cells_change_and_to_valid_values(model):
    mended = joined(model.mend(X, fix=["gaps", "cells"]))
    assert differences(mended, BAD).equals(differences(BAD, TRUE))
    assert mended.dtypes.equals(TRUE.dtypes)
    assert mended.notna().all(axis=None)
    assert mended.loc[["p100", "p101"]].equals(TRUE.loc[["p100", "p101"]])
    assert (mended[["height", "pressure", "visits"]] % 1 == 0).all(axis=None)
    # The other view says little about height: it comes from the weight in the same row.
    assert (mended["height"] - TRUE["height"])[200:260].abs().mean() < 3
    assert (mended["ward"] == TRUE["ward"])[200:260].mean() > 0.65


def test_a_rebuilt_row_holds_valid_values(model):
    care = model.mend({"body": TRUE.iloc[:, :4], "care": TRUE.iloc[100:, 4:]})["care"].iloc[500:]
    assert len(care) > 95
    assert (care["ward"] == TRUE["ward"][care.index]).mean() > 0.65
    assert set(care["rating"]) <= {1, 2, 3, 4, 5}
    assert (care["visits"] % 1 == 0).all()
    assert care["visits"].min() >= 0
    assert care["cost"].min() > 0


def test_the_changes_are_what_mend_does_and_can_be_undone(model):
    mended, mask, changes = model.mend(X, return_mask=True, fix=["gaps", "cells"], return_changes=True)
    assert changes.equals(model.find_changes(X, fix=["gaps", "cells"]))
    assert changes["why"].value_counts().to_dict() == {"gap": 240, "fill": 90, "scale": 1, "sign": 1}
    assert mask.sum() == len(changes[["sample", "view"]].drop_duplicates())
    for sample, view, column, old, new, _ in changes.itertuples(index=False):
        assert mended[view].loc[sample, column] == new
        mended[view].loc[sample, column] = old
    assert not differences(joined(mended), BAD).any(axis=None)


def test_a_saved_model_finds_and_mends_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = viewmend.load(tmp_path / "model")
    assert loaded.find_cell_issues(X).equals(model.find_cell_issues(X))
    assert loaded.find_changes(X).equals(model.find_changes(X))


def test_markers_do_not_see_bad_cells(model):
    markers = model.find_markers(X).query("feature == 'pressure'")
    assert len(markers)
    assert markers["mean_in_cluster"].between(100, 150).all()


FAULTY = damaged(blobs())
FAULTY[2][70, 1] = -9999
WHY = {
    "gaps": {"gap", "missing"},
    "cells": {"outlier"},
    "rows": {"garbage", "stuck", "conflict"},
    "mixups": set(),
}


@pytest.mark.parametrize("fix", WHY)
def test_fix_chooses_the_faults(toy_model, fix):
    assert set(toy_model.find_changes(FAULTY, fix=fix)["why"]) == WHY[fix]


@pytest.mark.parametrize("keep", ["a", ["a"], [0]])
def test_keep_chooses_the_views(toy_model, keep):
    mended, mask = toy_model.mend(FAULTY, keep=keep, return_mask=True)
    assert mended[0].tobytes() == FAULTY[0].tobytes()
    assert mask.any(axis=0).tolist() == [False, True, True]


@pytest.mark.parametrize("choice", [{"fix": ["gap"]}, {"keep": "rna"}, {"keep": [3]}, {"fix": None}])
def test_unknown_choices_are_refused(toy_model, choice):
    with pytest.raises(InputError, match=next(iter(choice))):
        toy_model.mend(FAULTY, **choice)


def test_blocks_give_the_tables_of_memory(toy_model, tmp_path):
    lazy = [da.from_array(matrix, (25, -1)) for matrix in FAULTY]
    cells, changes = toy_model.find_cell_issues(FAULTY), toy_model.find_changes(FAULTY)
    pd.testing.assert_frame_equal(toy_model.find_cell_issues(lazy), cells)
    pd.testing.assert_frame_equal(toy_model.find_changes(lazy), changes)
    totals = write_parquet(toy_model, as_dask(Views(FAULTY, NAMES), 2000), tmp_path, mend=True)
    assert pd.read_parquet(tmp_path / "cell_issues.parquet")["sample"].tolist() == [70]
    assert pd.read_parquet(tmp_path / "changes.parquet")["sample"].tolist() == changes["sample"].tolist()
    assert (totals.cell_issues, totals.changes.total()) == ({("c", "outlier"): 1}, len(changes))


def test_rows_go_back_to_their_owners_across_blocks(tmp_path):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(200, 8))
    true = [latent @ rng.normal(size=(8, 20)) + rng.normal(0, 0.2, (200, 20)) for _ in NAMES]
    swapped = [true[0], true[1][np.r_[199, 1:199, 0]], true[2]]
    views = Views(swapped, NAMES, [f"s{i}" for i in range(200)])
    model = ViewMend(2, random_state=0).fit(views)
    expected = [["s0", "s199"], ["s199", "s0"]]
    assert model.mend(views, fix="mixups")["b"].tobytes() == true[1].tobytes()
    assert model.find_changes(views, fix="mixups")[["sample", "new"]].to_numpy().tolist() == expected
    write_parquet(model, as_dask(views, 30_000), tmp_path, mend=True, fix="mixups")
    assert_array_equal(pd.read_parquet(tmp_path / "mended" / "b.parquet").iloc[:, 1:], true[1])
    assert pd.read_parquet(tmp_path / "changes.parquet")[["sample", "new"]].to_numpy().tolist() == expected
    assert set(pd.read_parquet(tmp_path / "issues.parquet")["belongs_to"].dropna()) == {"s0", "s199"}


@pytest.mark.parametrize("width", [20, 200])
def test_a_column_that_was_never_measured_stays_empty(width):
    views = [matrix.copy() for matrix in datasets.make_views(120, 3, (width, 8), random_state=0).matrices]
    true = views[0][1, 0]
    views[0][:, 3] = views[0][0] = views[0][1, 0] = np.nan
    mended, mask = ViewMend(3, random_state=0).fit(views).mend(views, fix="gaps", return_mask=True)
    assert_array_equal(np.isnan(mended[0]), np.tile(np.arange(width) == 3, (120, 1)))
    assert np.argwhere(mask).tolist() == [[0, 0], [1, 0]]
    assert abs(mended[0][1, 0] - true) < 3 * np.nanstd(views[0][:, 0])


def test_views_that_hardly_share_a_sample_get_a_warning_and_no_invented_rows():
    views = blobs(120, (6, 4))
    views[0][63:] = views[1][:60] = np.nan
    with pytest.warns(UserWarning, match="Only 3 of 120 samples have rows in both view1 and view2"):
        model = Toy().fit(views)
    assert model.find_changes(views, fix="gaps").empty


def test_the_callers_torch_settings_change_nothing(tmp_path):
    views = datasets.corrupt(datasets.make_views(150, 3, (8, 6, 5), random_state=0), 0.1, random_state=0)[0]

    def results():
        ViewMend(3, random_state=0).fit(views).save(tmp_path / "model")
        model = viewmend.load(tmp_path / "model")
        return np.hstack([model.transform(views), *model.mend(views).matrices]), model.find_issues(views)

    expected = results()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            found = results()
            assert torch.get_default_dtype() == torch.float64
            assert torch.is_inference_mode_enabled()
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(found[0], expected[0])
    assert found[1].equals(expected[1])
