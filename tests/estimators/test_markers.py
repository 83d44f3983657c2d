import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from viewmend import InputError, Views
from viewmend.estimators.markers import find_markers, sample_clusters

LABELS = np.arange(300) % 3


def planted():
    """Column 2 is high in cluster 0, and column 5 is low in cluster 1."""
    matrix = np.random.default_rng(0).normal(size=(300, 8))
    matrix[LABELS == 0, 2] += 4
    matrix[LABELS == 1, 5] -= 4
    return matrix


def markers(matrix, labels=LABELS, trusted=None, top=10, **options):
    trusted = np.ones(len(labels), bool) if trusted is None else trusted
    return find_markers(Views([matrix], **options), labels, trusted[:, None], top)


def test_the_best_marker_is_named_and_measured():
    matrix = planted()
    found = markers(matrix, top=1, columns=[list("abcdefgh")]).set_index("cluster")
    assert found["feature"].tolist()[:2] == ["c", "f"]
    inside, outside = matrix[LABELS == 1, 5], matrix[LABELS != 1, 5]
    effect = (inside.mean() - outside.mean()) / np.sqrt((inside.var() + outside.var()) / 2)
    measured = found.loc[1, ["effect", "mean_in_cluster", "mean_elsewhere"]].tolist()
    assert measured == pytest.approx([effect, inside.mean(), outside.mean()])


def test_a_category_gives_a_marker_a_level():
    colours = np.array(["red", "blue", "green"])[LABELS]  # the middle code would have the others' mean
    frame = pd.DataFrame({"colour": colours, "zip": np.array([10, 20, 30])[LABELS]})
    found = find_markers(Views([frame]), LABELS, np.ones((300, 1), bool), 2, [{1: "category"}])
    assert found.groupby("cluster")["feature"].agg(set).tolist() == [
        {"colour = red", "zip = 10"},
        {"colour = blue", "zip = 20"},
        {"colour = green", "zip = 30"},
    ]
    assert (found["mean_in_cluster"] == 1).all()
    assert (found["mean_elsewhere"] == 0).all()


def test_untrusted_and_unclustered_rows_change_nothing():
    matrix, labels, trusted = planted(), LABELS.copy(), np.arange(300) >= 60
    labels[-30:] = -1
    expected = markers(matrix[60:-30], labels[60:-30])
    matrix[:60], matrix[-30:] = 1e6, -1e6
    pd.testing.assert_frame_equal(markers(matrix, labels, trusted), expected)


def test_sparse_and_dense_agree_with_missing_cells():
    matrix = np.maximum(planted(), 0)
    matrix[::7, 2] = matrix[:, 4] = matrix[LABELS == 2, 0] = np.nan
    found = markers(matrix)
    assert found["feature"][0] == "column 2"
    assert found["mean_in_cluster"][0] == pytest.approx(np.nanmean(matrix[LABELS == 0, 2]))
    pd.testing.assert_frame_equal(markers(sparse.csr_array(matrix)), found)


def test_units_and_offsets_do_not_change_the_effects():
    moved, plain = markers(planted() * 1e-3 + 1e6), markers(planted())
    assert moved["feature"].tolist() == plain["feature"].tolist()
    np.testing.assert_allclose(moved["effect"], plain["effect"], rtol=1e-4)


def test_a_perfect_marker_in_bytes_has_a_finite_effect():
    found = markers(np.column_stack([(LABELS == 2) * 255, LABELS * 0 + 7]).astype(np.uint8))
    best = found.loc[found["effect"].idxmax()]
    assert (best["cluster"], best["mean_in_cluster"]) == (2, 255)
    assert np.isfinite(found["effect"]).all()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_noise_gives_few_clusters_a_marker(convert):
    noise = np.random.default_rng(0).normal(size=(2000, 200))
    assert markers(convert(noise), np.arange(2000) % 100)["cluster"].nunique() <= 10  # 5 are expected


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_constants_one_cluster_and_no_trusted_row_give_no_markers(convert):
    assert markers(convert(np.full((300, 4), 0.1))).empty
    assert markers(convert(planted()), LABELS * 0).empty
    assert markers(convert(planted()), trusted=np.zeros(300, bool)).empty


def test_a_long_wide_sparse_view_still_marks_its_rare_cluster():
    n, width = 100_000, 1_000_000  # 745 GiB if it were made dense
    labels = (np.arange(n) < 40).astype(int)
    columns = np.where(labels, 123_456, np.random.default_rng(0).integers(100, size=n))
    found = markers(sparse.csr_array((np.ones(n), (np.arange(n), columns)), shape=(n, width)), labels)
    assert found.query("cluster == 1")["feature"].tolist() == ["column 123456"]


def test_the_sample_is_bounded_and_keeps_small_clusters():
    labels = np.repeat([-1, 0, 1], [1000, 100_000, 20])
    picked = labels[sample_clusters(labels, 500, 30)]
    assert set(picked) == {0, 1}
    assert 400 < (picked == 0).sum() < 600
    assert (picked == 1).sum() == 20


def test_top_must_be_positive():
    with pytest.raises(InputError, match="top must be"):
        markers(planted(), top=0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_counts_are_normalised_and_tested(form):
    rates = np.full((300, 12), 3.0)
    rates[LABELS == 0, 4] = 9
    counts = np.random.default_rng(0).poisson(rates * np.where(LABELS == 0, 0.3, 1)[:, None])
    found = find_markers(Views([form(counts)]), LABELS, np.ones((300, 1), bool), kinds=["sequencing_counts"])
    (marker,) = found.query("cluster == 0").itertuples()
    logged = np.log1p(counts / counts.sum(1, keepdims=True) * np.median(counts.sum(1)))
    inside, outside = logged[LABELS == 0], logged[LABELS != 0]
    p = stats.false_discovery_control(stats.ttest_ind(inside, outside, equal_var=False).pvalue)
    fold = np.expm1(inside[:, 4].mean()) / np.expm1(outside[:, 4].mean())
    assert marker.feature == "column 4"
    assert [marker.log2_fold_change, np.log(marker.p_adjusted)] == pytest.approx(
        [np.log2(fold), np.log(p[4])]
    )
    assert marker.share_in_cluster == np.mean(inside[:, 4] > 0)
    assert marker.share_elsewhere == np.mean(outside[:, 4] > 0)
