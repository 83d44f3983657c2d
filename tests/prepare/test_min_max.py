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


def fit(matrices, kinds=(None, None)):
    return MinMax.fit(matrices, list(kinds), torch.device("cpu"))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_span_zero_to_one_and_gaps_take_the_mean(form):
    matrices = [form(WIDE), form(NARROW)]
    wide, narrow = fit(matrices).transform(matrices).tolist()
    assert wide == [[0, 0, 0, 0], [0.5, 0, 0.5, 0], [1, 0, 1, 0], [0, 0, 0, 0]]
    assert narrow == [[value, 0, 0, 0] for value in (0, 0.25, 0.5, 1)]


def test_new_rows_use_the_fitted_range():
    scaled = fit([WIDE, NARROW]).transform([absent(1, 4), np.array([[9]])])
    assert scaled.tolist() == [[[0, 0, 0, 0]], [[2, 0, 0, 0]]]


def test_what_it_cannot_honour_is_refused():
    with pytest.raises(InputError, match="view_kinds"):
        fit([WIDE, NARROW], kinds=["counts", None])
    with pytest.raises(InputError, match="1,000,000 columns"):
        fit([sparse.csr_array((4, 1_000_000)), NARROW])
