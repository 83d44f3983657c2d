import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from viewmend import InputError
from viewmend.data.matrix import missing_rows
from viewmend.datasets import NOISE_KINDS, corrupt, make_views

VIEWS = make_views(200, 3, (20, 10, 5), random_state=0)


def hit_rows(kind):
    noisy, mask = corrupt(VIEWS, 0.5, kind, random_state=0)
    return VIEWS.matrices[0], VIEWS.matrices[0][mask[:, 0]], noisy.matrices[0][mask[:, 0]]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_only_the_masked_rows_change(kind, container):
    clean = [container(matrix) for matrix in VIEWS.matrices]
    noisy, mask = corrupt(clean, 0.3, kind, random_state=1)
    for original, given, new, hit in zip(VIEWS.matrices, clean, noisy, mask.T, strict=True):
        assert type(new) is type(given)
        assert np.array_equal(sparse.csr_array(given).toarray(), original)
        changed = (sparse.csr_array(new).toarray() != original).any(axis=1)
        assert not changed[~hit].any()
        assert (~changed[hit]).sum() <= (kind == "stuck")
        assert np.array_equal(missing_rows(new), hit & (kind == "missing"))


def test_any_hits_a_share_of_samples_and_spares_a_view_of_each():
    mask = corrupt(VIEWS, 0.4, random_state=0)[1]
    assert mask.any(axis=1).sum() == 80
    assert set(mask.sum(axis=1)) == {0, 1, 2}
    assert mask.any(axis=0).all()


def test_rest_spares_the_first_view():
    assert corrupt(VIEWS, 0.9, where="rest", random_state=0)[1].sum(axis=0).tolist() == [0, 180, 180]


@pytest.mark.parametrize("kind", ["uniform", "saturation"])
def test_values_stay_in_range(kind):
    view, _, after = hit_rows(kind)
    assert ((view.min(0) <= after) & (after <= view.max(0))).all()


def test_gaussian_noise_is_three_deviations():
    view, before, after = hit_rows("gaussian")
    assert ((after - before) / view.std(0)).std() == pytest.approx(3, rel=0.1)


def test_scrambled_cells_are_real_but_swapped_rows_are_whole():
    view, _, scrambled = hit_rows("scramble")
    assert (scrambled[:, None] == view).any(axis=1).all()
    assert not (scrambled[:, None] == view).all(axis=2).any()
    assert (hit_rows("swap")[2][:, None] == view).all(axis=2).any(axis=1).all()


def sources(kind, rate):
    """For each row of the second view, the position that it came from; and the rows that were hit."""
    noisy, mask = corrupt(VIEWS, rate, kind, "rest", random_state=0)
    return (noisy.matrices[1][:, None] == VIEWS.matrices[1]).all(axis=2).argmax(axis=1), mask[:, 1]


def test_swapped_rows_change_places_in_pairs():
    source, hit = sources("swap", 0.2)
    assert np.array_equal(source != np.arange(200), hit)
    assert np.array_equal(source[source], np.arange(200))
    source, hit = sources("swap", 0.105)
    assert (hit.sum(), sorted(source)) == (21, list(range(200)))
    assert (source[source] != np.arange(200)).sum() == 3


def test_shifted_rows_move_down_one_place_in_runs():
    source, hit = sources("shift", 0.2)
    assert (hit.sum(), sorted(source)) == (40, list(range(200)))
    continued = hit[1:] & hit[:-1]
    assert continued.sum() >= 32
    assert np.array_equal(source[1:][continued], np.flatnonzero(continued))


def test_a_duplicate_leaves_its_original_in_place():
    source, hit = sources("duplicate", 0.05)
    assert np.array_equal(source != np.arange(200), hit)
    assert np.mean(source[source[hit]] == source[hit]) > 0.8


def test_gain_is_one_factor_a_row():
    _, before, after = hit_rows("gain")
    assert np.allclose(after / before, (after / before)[:, :1], rtol=1e-4)


def test_a_burst_is_a_contiguous_fifth_and_spikes_are_few():
    view, before, after = hit_rows("burst")
    assert all(np.diff(np.flatnonzero(row)).tolist() == [1, 1, 1] for row in before != after)
    _, before, after = hit_rows("spikes")
    assert ((abs(after - before) > 19 * view.std(0)).sum(axis=1) == 1).all()


def test_a_list_of_kinds_mixes_them():
    _, _, after = hit_rows(["dead", "stuck"])
    rows, counts = np.unique(after, axis=0, return_counts=True)
    assert len(rows) == 2
    assert counts.min() > 10
    assert (rows == 0).all(axis=1).sum() == 1


def test_missing_rows_are_neither_hit_nor_copied():
    gappy, absent = corrupt(VIEWS, 0.5, "missing", random_state=0)
    noisy, mask = corrupt(gappy, 1, "swap", random_state=0)
    assert not (mask | absent).all(axis=1).any()
    assert np.array_equal(np.column_stack([missing_rows(m) for m in noisy.matrices]), absent)


def test_containers_and_seeds_carry_over():
    frames = {name: pd.DataFrame(matrix).add_prefix("c") for name, matrix in VIEWS.items()}
    as_frames, as_views = (corrupt(views, 0.3, random_state=5)[0] for views in (frames, VIEWS))
    assert np.array_equal(as_views.labels, VIEWS.labels)
    for name, frame in frames.items():
        assert as_frames[name].columns.equals(frame.columns)
        assert np.array_equal(as_frames[name], as_views[name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "fog"}, "fog"),
        ({"kind": []}, "Choose from"),
        ({"rate": 30}, "from 0 to 1"),
        ({"where": "all"}, "'all'"),
        ({"views": np.ones((5, 3))}, "list or dict"),
        ({"views": [np.ones((5, 3)), np.ones((4, 3))]}, "same samples"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        corrupt(**{"views": VIEWS, "rate": 0.3} | options)
