import numpy as np
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.impute import KNNImputer

from viewmend import ViewMend
from viewmend.datasets import corrupt, make_views
from viewmend.mend.rebuilding import Ridge


def test_ridge_recovers_a_linear_map_and_shrinks_noise():
    inputs, noise = torch.randn(2, 200, 5, generator=torch.Generator().manual_seed(0))
    targets = inputs @ torch.arange(10.0).view(5, 2) + 7
    assert_allclose(Ridge.fit(inputs, targets)(inputs), targets, atol=0.01)
    assert Ridge.fit(inputs, noise).slope.norm() < 0.5 * torch.linalg.lstsq(inputs, noise).solution.norm()


def test_mend_without_the_mask_beats_knn_imputation_with_it():
    truth = make_views(500, 4, (40, 30, 20), separation=6, random_state=0).matrices
    noisy, hit = corrupt(truth, 0.3, random_state=0)
    mended = np.hstack(ViewMend(4, random_state=0).fit(noisy).mend(noisy))
    cells, truth = np.repeat(hit, [40, 30, 20], axis=1), np.hstack(truth)
    imputed = KNNImputer().fit_transform(np.where(cells, np.nan, truth))
    assert np.square(mended - truth)[cells].mean() < np.square(imputed - truth)[cells].mean()
    assert np.mean((mended == truth)[~cells]) > 0.98


def test_mended_counts_stay_non_negative_and_a_sparse_view_stays_sparse():
    views, rng = make_views(300, 3, (1000, 800), sparse=True, random_state=0), np.random.default_rng(0)
    truth = [*views.matrices, rng.poisson(rng.lognormal(0, 2, (3, 40))[views.labels])]
    noisy, hit = corrupt(truth, 0.3, ["uniform", "missing"], random_state=0)
    mended, changed = ViewMend(3, random_state=0).fit(noisy).mend(noisy, return_mask=True)
    assert changed[hit].mean() > 0.9
    assert all(matrix.min() >= 0 for matrix in mended)
    for view in (0, 1):
        assert sparse.issparse(mended[view])
        rows = np.flatnonzero(changed[:, view])
        assert 0.5 < mended[view][rows].nnz / truth[view][rows].nnz < 1.5
        means = np.array([truth[view][views.labels == group].mean(0) for group in range(3)])
        assert np.mean((mended[view][rows] @ means.T).argmax(1) == views.labels[rows]) > 0.9


def test_a_dense_view_is_mended_also_in_the_columns_that_the_fit_leaves_out(monkeypatch):
    monkeypatch.setattr("viewmend.prepare.scaler.MAX_COLUMNS_USED", 150)
    truth = [matrix + 50 for matrix in make_views(90, 3, (200, 20), random_state=0).matrices]
    wide = truth[0].copy()
    wide[0], wide[1, -1] = np.nan, np.nan
    model = ViewMend(3, contrast=False, calibrate=False, random_state=0).fit([wide, truth[1]])
    assert len(model.mender_.rebuilder.front_end.reducers[0].scaler.columns) == 150
    assert_allclose(model.mend([wide, truth[1]])[0][:2], truth[0][:2], atol=5)
