import numpy as np
import pytest
from cohorts import cohort, described, judged, moved
from scipy import sparse

from viewmend.detect.mixups import settings

SWAPS = {3: 90, 90: 3, 40: 41, 41: 40}


def flagged(clean):
    return [tuple(row) for row in np.argwhere(clean < 0.5).tolist()]


def test_swaps_within_one_group_are_found_in_the_view_that_moved():
    assert flagged(judged(moved(cohort(), 1, SWAPS))[1]) == [(row, 1) for row in sorted(SWAPS)]


@pytest.mark.parametrize("seed", range(3))
def test_clean_groups_raise_no_conflict(seed):
    rng = np.random.default_rng(seed)
    views = [
        1.5 * rng.normal(size=(2, d))[np.arange(600) % 2] + rng.normal(size=(600, d)) for d in (20, 12, 8)
    ]
    assert (judged(views)[1] < 0.5).mean() < 0.003


def test_unrelated_views_have_no_tie():
    assert judged([cohort(seed=0)[0], cohort(seed=1)[1]])[0] is None


def test_too_few_samples_in_common_have_no_tie():
    a, b, _ = cohort()
    a[:95], b[105:] = np.nan, np.nan
    assert judged([a, b])[0] is None


def test_the_order_of_the_samples_plays_no_part():
    views, order = moved(cohort(noise=3), 1, SWAPS), np.random.default_rng(0).permutation(200)
    assert judged([view[order] for view in views])[1] == pytest.approx(judged(views)[1][order], abs=0.02)


def test_learned_samples_are_judged_as_new_ones_are():
    views = cohort(500, (60, 60), noise=5)
    known = [view[:150] for view in views]
    conflicts = judged(known)[0]
    evidence = conflicts.beliefs(views, *described(views, known)).evidence[:, 0]
    assert evidence[:150].median() < evidence[150:].median() + 0.3


def test_a_model_of_clean_data_sees_a_new_mix_up():
    views = cohort(300)
    known, new = [view[:200] for view in views], moved([view[200:] for view in views], 2, {5: 60})
    assert flagged(judged(known)[0].judge(new, *described(new, known))[0].numpy()) == [(5, 2)]


def test_a_row_with_many_gaps_is_no_conflict():
    views = cohort(widths=(14, 14), noise=0.1)
    views[0][:4, 2:] = np.nan
    assert (judged(views)[1][:4] > 0.5).all()


def test_an_odd_look_lowers_a_row_but_takes_an_ordinary_rows_evidence_to_flag_it():
    views = cohort(400, (20, 20, 20), traits=2, noise=1.5)
    features, look = described(views)
    conflicts, plain = judged(views)
    look[:, 0] = 0.6
    odd = conflicts.judge(views, features, look)[0].numpy()
    assert (odd[:, 0] < plain[:, 0]).mean() > 0.95
    assert np.array_equal(odd[:, 0] < 0.5, plain[:, 0] < 0.5)


def test_garbage_is_not_cleared_by_agreement():
    views = cohort()
    features, look = described(views)
    look[:5] = 0.01
    assert judged(views)[0].judge(views, features, look)[0][:5].max() <= 0.01


def test_short_texts_that_share_no_word_by_chance_are_no_conflict():
    rng = np.random.default_rng(0)
    body = rng.random((500, 400)) < 0.04
    title = (body & (rng.random(body.shape) < 0.15)) | (rng.random(body.shape) < 0.005)
    title[~title.any(axis=1), 0] = True
    assert (~(title & body).any(axis=1)).sum() > 25
    assert len(flagged(judged([sparse.csr_array(view, dtype=float) for view in (title, body)])[1])) <= 4


def test_ties_grow_linearly_with_the_views():
    conflicts, clean = judged(moved(cohort(100, (16,) * 10), 7, SWAPS))
    assert len(conflicts.ties) <= 10 * settings.PARTNERS
    assert (clean[list(SWAPS), 7] < 0.5).all()
    assert len(flagged(clean)) <= len(SWAPS) + 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_shared_columns_are_compared_by_name(form):
    """Each gene is a trait of its own, so that 50 samples are far too few to learn the tie from."""
    rng = np.random.default_rng(0)
    genes, names = rng.normal(size=(50, 1000)), [f"g{j}" for j in range(1000)]
    a, b = genes + 2 * rng.normal(size=(2, 50, 1000))
    views = [form(view) for view in moved([a, b[:, :199:-1]], 1, {3: 30, 30: 3})]
    assert flagged(judged(views, [names, names[:199:-1]])[1]) == [(3, 0), (3, 1), (30, 0), (30, 1)]
    assert not flagged(judged(views)[1])
