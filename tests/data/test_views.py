import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import train_test_split

from viewmend import InputError, Views
from viewmend.data import limits
from viewmend.data.matrix import absent


@pytest.fixture
def views():
    numbers = np.arange(12).reshape(6, 2)
    return Views({"rna": numbers, "text": sparse.coo_matrix(numbers)}, None, range(6), list("xxyyzz"))


def test_a_name_picks_a_view(views):
    assert isinstance(views["text"], sparse.csr_array)
    assert (views.shape, views.names) == ((6, 4), ["rna", "text"])
    with pytest.raises(KeyError, match="rna, text"):
        views["atac"]


@pytest.mark.parametrize("key", [slice(1, 4), slice(None, None, -2), [4, 0, 4], -1, np.arange(6) > 3])
def test_anything_else_picks_samples(views, key):
    rows, picked = np.atleast_1d(np.arange(6)[key]), views[key]
    assert picked.sample_ids.tolist() == [str(row) for row in rows]
    assert_array_equal(picked.labels, views.labels[rows])
    assert_array_equal(picked["text"].toarray(), views["rna"][rows])


def test_scikit_learn_splits_the_samples(views):
    train, test = train_test_split(views, test_size=2, random_state=0)
    assert sorted([*train.sample_ids, *test.sample_ids]) == list("012345")
    assert test.names == views.names


def test_chunks_cover_all_samples_in_order(views):
    parts = list(views.chunks(max_bytes=100))
    assert len(parts) > 1
    assert_array_equal(np.vstack([part["rna"] for part in parts]), views["rna"])


def test_masked_and_nullable_cells_are_missing():
    masked = np.ma.masked_equal([[1, 9]], 9)
    nullable = pd.DataFrame({"x": pd.array([True], "boolean"), "y": pd.array([None], "Int64")})
    for matrix in Views([masked, nullable, [[1, None]]]).matrices:
        assert_array_equal(matrix, [[1, np.nan]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "no views"),
        (([np.ones((3, 2)), np.ones((4, 2))],), "'view2' has 4 rows but view 'view1' has 3"),
        (([np.ones(3)],), r"shape \(3,\)"),
        (([[[1, 2], [3]]],), "different lengths"),
        (([np.array([["1", "x"]])],), "not numbers"),
        (([pd.DataFrame({"id": ["007"]})],), "left out 'id' as names or keys.*No column remains"),
        (([np.ones((3, 2))] * 2, ["a", "a"]), "Two views are named 'a'"),
        (([np.ones((3, 2))], None, ["s1"]), "1 sample IDs for 3 samples"),
        (([np.ones((3, 2))], None, None, None, [["x"]]), "1 column names for 2 columns"),
        (([np.ones((1, 1))] * (limits.MAX_VIEWS + 1),), "views; the limit"),
        (([absent(2, limits.MAX_COLUMNS + 1)],), "columns; the limit"),
    ],
)
def test_bad_views_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Views(*arguments)
