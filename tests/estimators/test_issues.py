import numpy as np
import pytest
from toy import blobs, damaged, frames

from viewmend import InputError, Views
from viewmend.data.matrix import CHUNK_ROWS

COLUMNS = ["sample", "view", "issue", "clean_proba", "cluster", "view_cluster", "detail", "belongs_to"]


@pytest.fixture(scope="module")
def issues(toy_model):
    return toy_model.find_issues(frames(damaged(blobs())))


def test_each_fault_is_listed_with_its_kind_worst_first(issues):
    assert list(issues) == COLUMNS
    assert issues["clean_proba"].is_monotonic_increasing
    assert [" ".join(row) for row in issues[COLUMNS[:3]].to_numpy()] == [
        *["s1 b missing", "s4 c missing", "s5 a missing", "s5 b missing", "s5 c missing"],
        *["s0 a garbage", "s2 c stuck", "s3 a conflict", "s4 a conflict", "s4 b conflict"],
    ]


def test_the_evidence_names_both_sides(issues):
    rows = issues.set_index(["sample", "view"])
    assert rows.loc[("s3", "a"), ["cluster", "view_cluster"]].tolist() == [0, 1]
    assert rows.loc[("s3", "a"), "detail"] == "The row points to cluster 1, but b points to cluster 0."
    assert "cluster 1, but a points to cluster 2. Nothing shows" in rows.loc[("s4", "b"), "detail"]
    assert "5%" in rows.loc[("s0", "a"), "detail"]
    assert rows.loc[("s5", "a"), ["cluster", "view_cluster"]].tolist() == [-1, -1]


@pytest.mark.parametrize(("threshold", "count"), [(0, 5), (0.1, 7), (0.3, 8), (1, 270)])
def test_the_threshold_decides(toy_model, threshold, count):
    assert len(toy_model.find_issues(damaged(blobs()), threshold)) == count


def test_a_threshold_in_percent_is_refused(toy_model):
    with pytest.raises(InputError, match="between 0 and 1"):
        toy_model.find_issues(blobs(), 50)


def test_clean_data_gives_an_empty_table(toy_model):
    issues = toy_model.find_issues(blobs())
    assert (len(issues), list(issues)) == (0, COLUMNS)


def test_samples_go_by_id_or_else_by_position_across_chunks(toy_model):
    X = blobs(CHUNK_ROWS + 5)
    X[1][[2, -1]] = 500
    assert toy_model.find_issues(X)["sample"].tolist() == [2, CHUNK_ROWS + 4]
    named = Views(X, "abc", np.arange(len(X[0])) + 1)
    assert toy_model.find_issues(named)["sample"].tolist() == ["3", str(CHUNK_ROWS + 5)]
