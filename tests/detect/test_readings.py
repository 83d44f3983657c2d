import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from viewmend.detect.readings import EMPTY, fingerprints, repeated, which_reading


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(arrays(float, (12, 3), elements=st.sampled_from([0.0, -0.0, 1, -1, 2, 0.1]), fill=st.nothing()))
def test_fingerprints_are_equal_just_where_rows_are(x):
    prints = fingerprints(x)
    assert_array_equal(prints[:, None] == prints, (x[:, None] == x).all(2))
    assert_array_equal(prints == EMPTY, ~x.any(1))
    for form in (sparse.csr_array(x), x.astype(np.float32), np.asfortranarray(x)):
        assert_array_equal(fingerprints(form), prints)


def certain_rows(x):
    found = repeated(x, np.ones(len(x), bool))
    return np.flatnonzero(
        np.append(found.certain, False)[which_reading([x], [found.readings])[:, 0]]
    ).tolist()


def test_a_frozen_reading_and_a_dropout_are_certain_among_rows_that_never_repeat():
    x = np.random.default_rng(0).normal(size=(200, 8))
    x[:20], x[20] = x[0], 0
    assert certain_rows(x) == list(range(21))


def test_repeats_are_natural_among_few_possible_rows():
    assert certain_rows(np.random.default_rng(0).integers(2, size=(200, 4)).astype(float)) == []


def test_rows_that_differ_only_far_below_their_offset_are_not_one_reading():
    assert certain_rows(1e9 + np.random.default_rng(0).normal(0, 12, (300, 8))) == []
