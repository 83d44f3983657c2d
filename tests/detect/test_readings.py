import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from viewmend.detect.readings import EMPTY, fingerprints, never_empty, repeated


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(arrays(float, (12, 3), elements=st.sampled_from([0.0, -0.0, 1, -1, 2, 0.1]), fill=st.nothing()))
def test_fingerprints_are_equal_just_where_rows_are(x):
    prints = fingerprints(x)
    assert_array_equal(prints[:, None] == prints, (x[:, None] == x).all(2))
    assert_array_equal(prints == EMPTY, ~x.any(1))
    for form in (sparse.csr_array(x), x.astype(np.float32), np.asfortranarray(x)):
        assert_array_equal(fingerprints(form), prints)


def repeated_rows(x):
    prints = fingerprints(x)
    return np.flatnonzero(np.isin(prints, repeated(x, prints)[0])).tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_frozen_reading_stands_out_among_rows_that_never_repeat(form):
    x = np.random.default_rng(0).normal(size=(200, 8))
    x[:20], x[21:23] = x[0], x[23]
    assert repeated_rows(form(x)) == list(range(20))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_repeats_are_natural_where_near_copies_are_as_common(form):
    rng = np.random.default_rng(0)
    assert repeated_rows(form(rng.integers(2, size=(200, 4)).astype(float))) == []
    assert repeated_rows(form(rng.lognormal(size=(200, 8)) * (rng.random((200, 8)) < 0.1))) == []


def test_a_row_of_zeros_is_a_dropout_only_where_no_other_is_nearly_empty():
    x = np.random.default_rng(0).normal(size=(200, 8))
    x[0] = 0
    assert never_empty(x)
    x[1, 1:] = 0
    assert not never_empty(x)
