import numpy as np
import pandas as pd
import pytest

from viewmend import InputError
from viewmend.bench import Files, compare, sets
from viewmend.datasets import make_views

VIEWS = make_views(90, 3, (8, 6), separation=7, random_state=0)
SETS = {"=blobs": VIEWS}


class Spy:
    """Puts the rows into clusters by position, and calls a row sound if it is not all zero."""

    fits: list
    fail = None

    def __init__(self, n_clusters, random_state):
        self.n_clusters, self.seed = n_clusters, random_state

    def fit(self, views):
        Spy.fits.append((self.seed, views))
        if Spy.fail and self.seed == 1:
            raise Spy.fail
        self.labels_ = self.warm_labels_ = np.arange(90) * self.n_clusters // 90
        self.clean_proba_ = np.column_stack([view.any(axis=1) for view in views]).astype(float)


@pytest.fixture(autouse=True)
def _fresh_spy():
    Spy.fits, Spy.fail = [], None


def test_a_row_a_run_with_tables_and_a_plot(tmp_path):
    results = compare(
        SETS, tmp_path, methods=["kmeans", "spectral", "views"], noise=["uniform", "dead+stuck"], seeds=2
    )
    assert len(results) == len(pd.read_csv(tmp_path / "results.csv")) == 4 * 3 * 2
    assert set(results["method"]) == {
        "k-means",
        "spectral",
        "k-means on view1 alone",
        "k-means on view2 alone",
    }
    assert results.query("rate == 0")["acc"].min() > 0.95 > results.query("rate > 0")["acc"].min()
    assert {path.name for path in tmp_path.iterdir()} == {
        "results.csv",
        "tables.md",
        "tables.tex",
        "noise.png",
    }


def test_rows_are_shuffled_and_methods_get_only_matrices(tmp_path):
    results = compare({"sorted": VIEWS[VIEWS.labels.argsort()]}, tmp_path, methods=[Spy], rates=[0], seeds=2)
    assert results["acc"].max() < 0.6
    assert results["warm_acc"].equals(results["acc"])
    (_, first), (_, second) = Spy.fits
    assert [type(matrix) for matrix in first] == [np.ndarray] * 2
    assert not np.array_equal(first[0], second[0])


def test_detection_is_scored_against_the_mask(tmp_path):
    results = compare(
        SETS, tmp_path, methods=[Spy], noise=["dead", "uniform"], rates=[0.4], where="rest", seeds=1
    )
    assert results[["auroc", "false_alarms"]].to_numpy().tolist() == [[1, 0], [0.5, 0]]
    assert Spy.fits[0][1][0].any(axis=1).all()


@pytest.mark.parametrize("failure", [RuntimeError("no\nluck"), KeyboardInterrupt()])
def test_only_what_failed_or_never_ran_is_run_again(tmp_path, failure):
    Spy.fail, options = failure, {"methods": [Spy], "rates": [0], "seeds": 3}
    if isinstance(failure, KeyboardInterrupt):
        with pytest.raises(KeyboardInterrupt):
            compare(SETS, tmp_path, **options)
    else:
        assert compare(SETS, tmp_path, **options)["error"].fillna("").tolist() == [
            "",
            "RuntimeError: no luck",
            "",
        ]
    Spy.fits, Spy.fail = [], None
    results = compare(SETS, tmp_path, **options)
    assert [seed for seed, _ in Spy.fits] == ([1, 2] if isinstance(failure, KeyboardInterrupt) else [1])
    assert results["seed"].tolist() == [0, 1, 2]
    assert results["error"].isna().all()
    assert set(results["set"]) == {"=blobs"}


def test_later_calls_add_runs_and_force_starts_afresh(tmp_path):
    compare({"a": VIEWS}, tmp_path, methods=[Spy], seeds=1)
    assert len(compare({"b": VIEWS}, tmp_path, methods=[Spy], rates=[0], seeds=1)) == 3
    with pytest.raises(InputError, match="other data"):
        compare({"a": VIEWS[::-1]}, tmp_path, methods=[Spy])
    (tmp_path / "mine.png").touch()
    assert len(compare({"a": VIEWS[::-1]}, tmp_path, methods=[Spy], rates=[0], seeds=1, force=True)) == 1
    assert [path.name for path in tmp_path.glob("*.png")] == ["mine.png"]


@pytest.mark.parametrize("name", ["results.csv", "tables.tex"])
def test_somebody_elses_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="--force"):
        compare(SETS, tmp_path, methods=[Spy])
    assert (tmp_path / name).read_text() == "a,b\n1,2\n"


def test_a_file_is_read_once(tmp_path, monkeypatch):
    np.savez(tmp_path / "set.npz", a=VIEWS["view1"], b=VIEWS["view2"], y=VIEWS.labels)
    calls, read = [], sets.read
    monkeypatch.setattr(
        sets, "read", lambda *paths, **options: calls.append(paths) or read(*paths, **options)
    )
    assert (
        len(compare({"set": Files([tmp_path / "set.npz"], {"labels": "y"})}, tmp_path / "out", methods=[Spy]))
        == 6
    )
    assert len(calls) == 1


def test_ablations_sweeps_and_training_pictures(tmp_path):
    results = compare(
        SETS,
        tmp_path,
        methods=["airmvc"],
        rates=[0.2],
        where="rest",
        seeds=1,
        ablations=True,
        sweeps=["tau=0.4"],
        tsne=True,
    )
    variants = ["", " directly rectify", " w/o D&R", " w/o Con", " w/o D&R&Con", " tau=0.4"]
    assert results["method"].tolist() == ["AIRMVC (fast)" + variant for variant in variants]
    assert results["error"].isna().all()
    assert {path.stem for path in tmp_path.glob("*.png")} == {"noise", "ablations", "sweeps", "training"}
