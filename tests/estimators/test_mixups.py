import dask.array as da
import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, moved

import viewmend
from viewmend import ViewMend, Views
from viewmend.detect.mixups import settings
from viewmend.mend.moves import find_moves

SWAP, RUN = {20: 150, 150: 20}, {60: 63, 61: 60, 62: 61, 63: 62}
CLEAN = cohort()
FILED = moved(moved(moved(CLEAN, 1, SWAP), 2, RUN), 0, {101: 7})
OWNERS = {
    (101, "view1", 7),
    *((row, "view2", owner) for row, owner in SWAP.items()),
    *((row, "view3", owner) for row, owner in RUN.items()),
}


def fit(views):
    return ViewMend(1, contrast=False, random_state=0).fit(views)


def named(issues):
    return set(issues[["sample", "view", "belongs_to"]].itertuples(index=False, name=None))


def moves(model, views, keep=()):
    return set(map(tuple, np.column_stack(find_moves(model.model_, Views(views), 0.5, keep)).tolist()))


def notes(model, views):
    with pytest.warns(UserWarning, match="view") as caught:
        issues = model.find_issues(views)
    assert [str(warning.message) for warning in caught] == issues.attrs["notes"]
    return issues.attrs["notes"]


@pytest.fixture(scope="module")
def model():
    return fit(FILED)


def test_owners_are_named_with_their_stories(model):
    issues = model.find_issues(FILED)
    assert named(issues) == OWNERS
    stories = issues.set_index("sample")["detail"]
    assert stories[20].startswith("Swapped with sample 150")
    assert stories[62].startswith("Shifted by one place")
    assert stories[101].startswith("A duplicate")
    assert issues.attrs["notes"] == []


def test_owners_go_by_id_and_survive_saving(model, tmp_path):
    model.save(tmp_path / "model")
    tables = {f"view{v + 1}": pd.DataFrame(view).add_prefix("p", axis=0) for v, view in enumerate(FILED)}
    issues = viewmend.load(tmp_path / "model").find_issues(tables)
    assert named(issues) == {(f"p{row}", view, f"p{owner}") for row, view, owner in OWNERS}


def test_no_owner_is_named_for_a_row_from_elsewhere(model):
    views = [view.copy() for view in CLEAN]
    views[1][[5, 80]] = cohort(202)[1][200:]
    assert named(model.find_issues(views)) == {(5, "view2", None), (80, "view2", None)}


@pytest.mark.parametrize("form", [np.array, lambda view: da.from_array(view, chunks=(70, -1))])
def test_of_many_samples_only_the_doubted_are_gathered(model, monkeypatch, form):
    monkeypatch.setattr(settings, "GATHERED", 12)
    monkeypatch.setattr(settings, "ORDER_SAMPLES", 3)
    views = [form(view) for view in FILED]
    assert named(model.find_issues(views)) >= OWNERS - {(101, "view1", 7)}
    assert moves(model, views) == moves(model, FILED) != set()


def test_rows_go_back_where_a_third_view_shows_which_moved(model):
    swap, run = {(1, *pair) for pair in SWAP.items()}, {(2, *pair) for pair in RUN.items()}
    assert moves(model, FILED) == swap | run
    assert moves(model, FILED, keep=[2]) == swap
    assert moves(model, CLEAN) == set()


def test_mend_gives_the_measured_rows_back_bit_for_bit(model):
    mended = model.mend(FILED)
    assert np.array_equal(mended[1], CLEAN[1])
    assert np.array_equal(mended[2], CLEAN[2])


def test_a_row_goes_back_to_an_owner_that_has_none(model):
    views = moved(CLEAN, 1, {30: 90})
    views[1][90] = np.nan
    assert moves(model, views) == {(1, 30, 90)}


def test_two_views_name_partners_and_move_only_if_one_is_kept():
    views = moved(CLEAN[:2], 1, SWAP | RUN)
    model = fit(views)
    issues = model.find_issues(views)
    assert {(20, "view1", 150), (20, "view2", 150), (61, "view2", 60), (61, "view1", 62)} <= named(issues)
    assert issues["detail"].str.endswith("Nothing shows in which view the mix-up happened.").all()
    assert moves(model, views) == set()
    assert moves(model, views, keep=[0]) == {(1, *pair) for pair in (SWAP | RUN).items()}


def test_views_paired_only_by_group_name_few_wrong_owners():
    rng, group = np.random.default_rng(0), np.arange(400) % 5
    views = [3 * rng.normal(size=(5, d))[group] + rng.normal(size=(400, d)) for d in (12, 10, 8)]
    rows = rng.choice(400, 40, replace=False)
    views = moved(views, 1, dict(zip(rows, rows[::-1], strict=True)))
    issues = fit(views).find_issues(views)
    assert np.isin(rows[group[rows] != group[rows[::-1]]], issues["sample"]).mean() > 0.9
    assert issues.attrs["notes"] == []
    owner = dict(zip(rows, rows[::-1], strict=True))
    assert sum(to not in (None, owner.get(row)) for row, _, to in named(issues)) <= 1


def test_neighbours_in_a_time_series_are_no_shift():
    rng = np.random.default_rng(0)
    drifting = np.repeat(rng.normal(size=(40, 8)), 10, axis=0)
    views = [drifting @ rng.normal(size=(8, d)) + rng.normal(size=(400, d)) for d in (16, 12)]
    issues = fit(views).find_issues(views)
    assert len(issues) <= 2
    assert issues.attrs["notes"] == []


@pytest.mark.parametrize(("start", "lag", "side"), [(0, 1, "above"), (120, -1, "below"), (170, 1, "above")])
def test_a_file_shifted_from_some_line_on_is_one_sentence(start, lag, side):
    views = [view.copy() for view in CLEAN]
    views[1][start:] = np.roll(views[1][start:], lag, axis=0)
    (note,) = notes(fit(views), views)
    assert note.startswith("view2 is out of step with the other views")
    assert note.endswith(f"one line {side}.")
    assert abs(int(note.split("about sample ")[1].split()[0]) - start) <= 2


def test_a_file_in_another_order_is_one_sentence(model):
    views = [CLEAN[0], np.random.default_rng(0).permutation(CLEAN[1]), CLEAN[2]]
    assert notes(model, views) == [
        "Most rows of view2 do not fit their samples: the whole file may be in another order."
    ]
    (note,) = notes(fit(views), views)
    assert note.startswith("Mix-ups in view2 cannot be seen")


def test_shared_columns_prove_that_a_file_is_sorted_differently():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(80, 300)) + 0.7 * rng.normal(size=(2, 80, 300))
    views = [a, rng.permutation(b)]
    assert notes(fit(views), views)[0].startswith("view1 is sorted differently from view2")
    views = [a, rng.normal(size=(80, 300))]
    assert notes(fit(views), views)[0].startswith("Mix-ups in view1, view2 cannot be seen")


def test_a_loose_tie_is_said_to_be_one():
    views = cohort(400, (6, 6), traits=1, noise=2)
    assert notes(fit(views), views) == [
        "Most mix-ups in view1, view2 cannot be seen: the views are too loosely tied."
    ]
