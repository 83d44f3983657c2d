import numpy as np
import pytest
import torch
from scipy import sparse

from viewmend.data.matrix import absent
from viewmend.errors import InputError
from viewmend.prepare.min_max import MinMax

NAN = np.nan
WIDE = np.array([[0, 5, 10, NAN], [2, 5, NAN, NAN], [4, 5, 30, NAN], [NAN] * 4])
NARROW = np.array([[1], [2], [3], [5]])


def fit(matrices, kinds=(None, None), types=({}, {}), trusted=None):
    trusted = np.ones((matrices[0].shape[0], 2), bool) if trusted is None else trusted
    return MinMax.fit(matrices, trusted, list(kinds), torch.device("cpu"), list(types))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_are_centred_with_a_range_of_one_and_gaps_take_the_mean(form):
    matrices = [form(WIDE), form(NARROW)]
    wide, narrow = fit(matrices).transform(matrices).tolist()
    assert wide == [[-0.5, 0, -0.5, 0], [0, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 0, 0]]
    assert narrow == [[(value - 2.75) / 4, 0, 0, 0] for value in (1, 2, 3, 5)]


def test_new_rows_use_the_fitted_range_and_the_trusted_rows_mean():
    scaler = fit([WIDE, NARROW], trusted=np.array([[True, True]] * 3 + [[False, False]]))
    assert scaler.transform([absent(1, 4), np.array([[10]])]).tolist() == [[[0, 0, 0, 0]], [[2, 0, 0, 0]]]


def test_reversed_arrays():
    matrices = [WIDE[::-1], NARROW[::-1]]
    assert torch.equal(fit(matrices).transform(matrices).flip(1), fit(matrices).transform([WIDE, NARROW]))


def test_a_category_becomes_an_indicator_a_level():
    codes = np.array([[10], [20], [99], [10]])
    scaler = fit([NARROW, codes], types=({}, {0: "category"}))
    scaled = scaler.transform([absent(5, 1), np.array([[10], [20], [99], [-1], [NAN]])])[1]
    shares = [0.5, 0.25, 0.25]
    assert scaled.tolist() == (np.vstack([np.eye(3), np.zeros(3), shares]) - shares).tolist()


def test_what_it_cannot_honour_is_refused():
    with pytest.raises(InputError, match="view_kinds"):
        fit([WIDE, NARROW], kinds=["counts", None])
    with pytest.raises(InputError, match="1,000,000 columns"):
        fit([sparse.csr_array((4, 1_000_000)), NARROW])
