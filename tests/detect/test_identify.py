import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from viewmend.cli import demo_faults
from viewmend.datasets import corrupt, load_digit_views, make_views
from viewmend.detect.identify import identify

DENSE = make_views(600, 4, (40, 30, 20), separation=6, random_state=0)
TEXT = make_views(600, 4, (1500, 1000, 800), sparse=True, random_state=0)
both = pytest.mark.parametrize("views", [DENSE, TEXT], ids=["dense", "text"])


def screened(matrices):
    return identify(matrices, [None] * len(matrices), 0, torch.device("cpu"))


def soundness(matrices):
    return screened(matrices).verdict.look.numpy()


def judged(screen, matrices):
    return screen.judge(matrices, torch.ones(matrices[0].shape[0], len(matrices))).look.numpy()


def assert_found(clean, hit, recall=0.85):
    assert np.mean(clean[hit] < 0.5) > recall
    assert np.mean(clean[~hit] < 0.5) < 0.04


@pytest.fixture(scope="module", params=[DENSE, TEXT], ids=["dense", "text"])
def clean_fit(request):
    """What 400 clean samples gave, and 200 new ones."""
    return screened(request.param[:400].matrices), request.param[400:].matrices


def test_clean_data_is_left_alone(clean_fit):
    assert (clean_fit[0].verdict.look < 0.5).float().mean() <= 0.02


@pytest.mark.parametrize("widths", [(10, 6), (8,), (40, 20)], ids=str)
def test_data_without_any_structure_is_left_alone(widths):
    for rng in map(np.random.default_rng, range(6)):
        assert np.mean(soundness([rng.normal(size=(300, width)) for width in widths]) < 0.5) <= 0.02


def test_new_clean_rows_are_not_flagged(clean_fit):
    assert np.mean(judged(clean_fit[0].screen, clean_fit[1]) < 0.5) <= 0.02


@pytest.mark.parametrize("kind", ["uniform", "gaussian", "dead"])
def test_new_garbage_is_flagged_after_a_clean_fit(clean_fit, kind):
    matrices, hit = corrupt(clean_fit[1], 0.3, kind, random_state=0)
    assert_found(judged(clean_fit[0].screen, matrices), hit, 0.8)


@pytest.mark.parametrize("kind", ["uniform", "gaussian", "scramble", "stuck", "dead", "burst", "missing"])
def test_each_kind_of_noise_is_found_in_any_view(kind):
    matrices, hit = corrupt(DENSE.matrices, 0.3, kind, random_state=0)
    clean = soundness(matrices)
    for view in range(3):
        assert roc_auc_score(~hit[:, view], clean[:, view]) > 0.9
    assert_found(clean, hit, 0.7)


@both
def test_several_kinds_at_once_are_found(views):
    matrices, hit = corrupt(views.matrices, 0.5, ["uniform", "gaussian", "stuck", "dead"], random_state=0)
    assert_found(soundness(matrices), hit)


@both
@pytest.mark.parametrize("kind", ["uniform", "gaussian", "stuck"])
def test_noise_is_found_in_nine_rows_of_ten(views, kind):
    matrices, hit = corrupt(views.matrices, 0.9, kind, where="rest", random_state=0)
    assert_found(soundness(matrices[::-1]), hit[:, ::-1], 0.95)


@pytest.mark.parametrize(("shift", "stretch"), [(6, 1), (3, 2.5)])
def test_a_batch_with_structure_of_its_own_is_not_noise(shift, stretch):
    matrices = [matrix.copy() for matrix in DENSE.matrices]
    matrices[1][:150] = stretch * matrices[1][:150] + np.random.default_rng(0).normal(0, shift, 30)
    assert np.mean(soundness(matrices)[:150] < 0.5, axis=0).max() < 0.05


def test_a_true_group_whose_columns_are_independent_is_not_noise():
    views, rng = make_views(300, 3, (1000, 800), sparse=True, random_state=0), np.random.default_rng(0)
    matrices = [*views.matrices, rng.poisson(rng.lognormal(0, 2, (3, 40))[views.labels])]
    matrices, hit = corrupt(matrices, 0.3, ["uniform", "missing"], random_state=0)
    assert_found(soundness(matrices), hit)


def test_a_row_of_zeros_is_a_dropout_in_a_dense_view_and_merely_empty_in_a_very_sparse_one():
    views = make_views(400, 4, (600, 300), sparse=True, terms_per_row=40, random_state=0)
    rng = np.random.default_rng(0)
    short = views.matrices[1].copy()
    short.data *= rng.random(short.nnz) < 0.07
    dense = rng.normal(0, 2, (4, 20))[views.labels] + rng.normal(size=(400, 20))
    dense[:5] = 0
    verdict = screened([views.matrices[0], short, dense]).verdict
    empty = short.sum(1) == 0
    assert empty.sum() > 20
    assert verdict.look[empty, 1].min() > 0.5
    assert verdict.look[:5, 2].max() < 0.5
    assert verdict.stuck.nonzero().tolist() == [[row, 2] for row in range(5)]


def test_a_stuck_reading_is_found_among_very_short_rows():
    views = make_views(500, 4, (1500, 1000), sparse=True, random_state=0)
    short = views.matrices[1].copy()
    short.data *= np.random.default_rng(0).random(short.nnz) < 0.12
    short, hit = short.toarray(), np.zeros((500, 2), bool)
    short[:80], hit[:80, 1] = short[np.flatnonzero(np.count_nonzero(short, 1) == 2)[-1]], True
    assert_found(soundness([views.matrices[0], short]), hit)


@pytest.mark.parametrize("seed", [5, 7])
def test_a_dozen_garbage_rows_are_found_in_a_small_wide_view(seed):
    views = make_views(150, 3, (200, 150), random_state=seed)
    matrices, hit = corrupt(views.matrices, 0.15, random_state=seed)
    assert_found(soundness(matrices), hit, 0.95)


def test_much_noise_is_found_where_no_sample_has_it_in_both_views():
    matrices, hit = corrupt(make_views(1500, 4, (60, 12), random_state=0).matrices, 0.6, random_state=0)
    assert_found(soundness(matrices), hit, 0.95)


def test_noise_is_found_among_pixels_where_it_is_no_wider():
    clean = load_digit_views()
    matrices, hit = corrupt([clean.matrices[1], clean["pixels"]], 0.3, where="rest", random_state=1)
    assert_found(soundness(matrices), hit)


def rare_events(rng):
    return (rng.random((600, 40)) < 0.02).astype(float)


def zero_inflated(rng):
    return rng.lognormal(5, 1, (600, 8)) * (rng.random((600, 8)) < rng.uniform(0.01, 0.4, 8))


def giants(rng):
    return np.exp(2 * rng.normal(size=(600, 1)) + rng.normal(0, 0.6, (600, 6)))


def shallow_counts(rng):
    return rng.poisson(rng.lognormal(-2, 1, 400) * rng.lognormal(0, 0.6, (600, 1))).astype(float)


def a_far_tight_group(rng):
    return np.vstack([rng.permutation(DENSE.matrices[2])[:570], rng.normal(40, 1, (30, 20))])


def group_constants(rng):
    return rng.normal(size=(12, 6))[rng.choice(12, 600, p=np.arange(1, 13) / 78)]


@pytest.mark.parametrize(
    "make", [rare_events, zero_inflated, giants, shallow_counts, a_far_tight_group, group_constants]
)
def test_rare_is_not_wrong_even_where_no_other_view_bears_it_out(make):
    for rng in map(np.random.default_rng, range(3)):
        assert np.mean(soundness([DENSE.matrices[0], make(rng)]) < 0.5) <= 0.005


def test_a_wide_group_is_spared_if_another_view_sees_it_and_condemned_if_not():
    rng = np.random.default_rng(0)
    first, second = (matrix.copy() for matrix in DENSE.matrices[:2])
    second[:60] = rng.normal(0, 3 * second.std(), (60, 30))
    assert np.mean(soundness([first, second])[:60, 1] < 0.5) > 0.95
    first[:60] = first[DENSE.labels == 0][-60:]
    assert soundness([first, second]).min() > 0.5


def test_neither_the_seed_nor_the_order_of_rows_changes_the_verdict():
    matrices, _ = corrupt(DENSE.matrices, 0.3, ["scramble", "uniform"], random_state=1)
    order = np.random.default_rng(0).permutation(600)
    again = identify([matrix[order] for matrix in matrices], [None] * 3, 1, torch.device("cpu")).verdict.look
    assert np.mean(np.abs(again.numpy() - soundness(matrices)[order]) > 0.05) < 0.005


def test_ten_garbage_rows_are_found_among_sound_rows_that_are_wide_too():
    clean = load_digit_views()
    faulty, planted = demo_faults.plant(clean, 0)
    assert_found(soundness(faulty.matrices)[:, 0], demo_faults.bad_rows(clean, planted)[:, 0])
