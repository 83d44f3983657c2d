"""Views and columns at predict are matched to those of the fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from toy import Toy, blobs, frames

from viewmend import InputError, Views

A, B, C = frames(blobs()).values()
a, b, c = blobs()


@pytest.mark.parametrize(
    "X",
    [
        [a, b, c],
        {"c": c, "a": a, "b": b},
        {"a": A[A.columns[::-1]], "b": B, "c": C},
        Views([c, a[:, ::-1], b], "cab", columns=[None, A.columns[::-1], None]),
        {"x": C, "y": A, "z": B},
        {"a": a, "b_new": B, "c": c},
        {"x": c, "y": a, "z": b},
    ],
    ids=["position", "name", "columns", "Views", "renamed", "one renamed", "width"],
)
def test_all_views(toy_model, X):
    assert_array_equal(toy_model.transform(X), toy_model.embedding_)


@pytest.mark.parametrize(
    "X", [[None, b, None], {"b": b}, {"a": None, "b": b}, {"other": B}, {"test_b": b}, B, Views([b], ["b"])]
)
def test_absent_views(toy_model, X):
    found = toy_model.assess(X)
    assert (found.missing == [True, False, True]).all()
    assert_array_equal(found.proba.argmax(axis=1), toy_model.labels_)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([a, b], "has 3 views .* list has 2. Put None"),
        (np.hstack([a, b, c]), "one matrix was given"),
        (b, "one matrix was given"),
        ({"a": a, "typo": b, "c": c}, "'typo' .* matches none"),
        ({"typo": b}, "'typo' .* matches none"),
        ({"x": A, "y": B.add_prefix("other"), "z": C}, "'y' .* matches none"),
        ({"a": A.drop(columns="a3")}, "View 'a' lacks the column 'a3'"),
        ({"test": A.drop(columns="a3")}, "lacks the column 'a3'"),
        ({"b": B.assign(extra=1)}, "has the column 'extra'"),
        ({"b": B[["b0", "b1", "b2", "b3", "b0"]]}, "several columns are named 'b0'"),
        ([a, c, b], "View 'b' has 3 features, but Toy is expecting 4"),
        ([None, None, None], "no views"),
    ],
)
def test_what_does_not_match_is_named(toy_model, X, message):
    with pytest.raises(InputError, match=message):
        toy_model.predict(X)


def test_views_of_equal_width_go_by_a_word_of_their_name_and_else_by_position_with_a_warning():
    left, right = a, a[:, ::-1]
    model = Toy().fit({"train_left": left, "train_right": right})
    assert_array_equal(model.transform({"test_right": right, "test_left": left}), model.embedding_)
    with pytest.warns(UserWarning, match="in the order given"):
        assert_array_equal(model.transform({"p": left, "q": right}), model.embedding_)


def test_a_cut_table_is_cut_again_by_column_names():
    table = pd.concat([A, B], axis=1).assign(known_class="x")
    model = Toy(view_columns={"a": slice(0, 6), "b": slice(6, 10)}).fit(table)
    assert_array_equal(model.transform(table[table.columns[-2::-1]]), model.embedding_)
    assert_array_equal(model.transform({"b": B, "a": A}), model.embedding_)
    assert model.assess({"a": A}).missing[:, 1].all()
    with pytest.raises(InputError, match="lacks the column 'b1'"):
        model.predict(table.drop(columns="b1"))
