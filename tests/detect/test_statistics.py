import numpy as np
import pytest

from viewmend.detect.statistics import Comparison, OtherViews, dependence, texture

RNG = np.random.default_rng(0)
OWN, REST = np.arange(100), np.arange(100, 400)


def correlated(n, d, rng):
    return rng.normal(size=(n, 2)) @ rng.normal(size=(2, d)) + 0.5 * rng.normal(size=(n, d))


def test_dependence_equals_a_plain_loop():
    cells = RNG.normal(size=(6, 4))
    rows = cells - cells.mean(0)
    lengths = np.square(rows).sum(1)
    rows /= np.sqrt(lengths + lengths.mean())[:, None]
    pairs = [(rows[i], rows[j]) for i in range(6) for j in range(6) if i != j]
    mean = np.mean([a @ b for a, b in pairs])
    alone = sum(np.square(a * b).sum() for a, b in pairs)
    assert dependence(cells) == pytest.approx((sum((a @ b - mean) ** 2 for a, b in pairs) - alone) / alone)


def test_dependence_of_independent_columns_has_the_stated_error():
    values = [dependence(RNG.normal(size=(50, 30))) for _ in range(200)]
    assert abs(np.mean(values)) < 0.04
    assert np.std(values) == pytest.approx(2 / 50, rel=0.3)


def test_a_comparison_needs_the_rest_to_have_any_and_the_gap_to_be_sure():
    assert Comparison(0, 0.02, 0.5, 0.02).under(0.5)
    assert not Comparison(0, 0.1, 0.5, 0.02).under(0.5)
    assert not Comparison(-1, 0.02, 0.05, 0.02).under(0.5)


def test_noise_widens_most_columns_and_rare_values_do_not():
    rng = np.random.default_rng(0)
    noisy, rare = correlated(400, 30, rng), np.zeros((400, 30))
    noisy[OWN] = rng.normal(0, 5, (100, 30))
    rare[OWN] = rng.random((100, 30)) < 0.1
    found = texture(noisy, OWN, REST)
    assert found.broadly
    assert found.dependence.under(0.25)
    assert texture(rare, OWN, REST)[:2] == (True, False)


def others(features):
    everyone = np.ones(features.shape[1::-1], bool)
    return OtherViews(features.astype(np.float32), everyone, everyone)


@pytest.mark.parametrize("n_views", [2, 7])
def test_rows_agree_with_their_own_sample_only(n_views):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 3)) @ rng.normal(size=(n_views, 3, 8)) + rng.normal(
        size=(n_views, 400, 8)
    )
    features[0, OWN] = features[0, OWN[::-1]]
    found = others(features).agreement(0, OWN, REST)
    assert abs(found.own) < 3 * found.error
    assert found.under(0.5)


def test_a_row_has_no_part_in_its_own_prediction():
    unrelated = np.random.default_rng(0).normal(size=(2, 400, 60))
    assert not others(unrelated).agreement(0, OWN, REST).exists


def test_other_views_pick_out_a_real_group_and_seldom_a_random_one():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2, 400, 6))
    views = others(features)
    assert sum(views.foretell(0, *np.split(rng.permutation(400), [20])) for _ in range(300)) <= 3
    features[1, OWN, 0] += 1.5
    assert others(features).foretell(0, OWN, REST)


def test_samples_that_stand_out_in_the_other_views_too_are_picked_out():
    features, everyone = np.random.default_rng(0).normal(size=(2, 400, 6)), np.ones((400, 2), bool)
    ordinary = everyone & (np.arange(400) >= 100)[:, None]
    assert OtherViews(features, everyone, ordinary).foretell(0, OWN, REST)
