import numpy as np

from viewmend.datasets import corrupt, make_views
from viewmend.prepare.sampling import bounded_sample, draw


def test_the_sample_is_bounded_rising_and_seeded():
    views = make_views(2000, random_state=0)
    rows = bounded_sample(views, 200, 0)
    assert len(rows) == 200
    assert (np.diff(rows) > 0).all()
    assert rows.tolist() == bounded_sample(views, 200, 0).tolist() != bounded_sample(views, 200, 1).tolist()
    assert bounded_sample(views, 5000, 0).tolist() == list(range(2000))


def test_a_rare_group_is_favoured_and_garbage_is_not():
    views = make_views(6000, 4, shares=[33, 33, 33, 1], separation=10, random_state=0)
    views, hit = corrupt(views, 0.2, random_state=0)
    rows = bounded_sample(views, 1000, 0)
    assert np.mean(views.labels[rows] == 3) > 0.02
    assert hit[rows].any(1).mean() < 0.25


def test_the_chance_of_being_drawn_follows_the_weight():
    weights = np.tile([1.0, 3.0], 20_000)
    assert 0.7 < np.mean(weights[draw(weights, 2000, np.random.default_rng(0))] == 3) < 0.8
