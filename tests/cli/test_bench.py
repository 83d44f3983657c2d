import sys

import pandas as pd
import pytest

OWN_METHOD = """
class Halves:
    def __init__(self, n_clusters, column=0):
        self.column = column

    def fit(self, views):
        self.labels_ = views[0][:, self.column] > 0
"""


@pytest.fixture
def bench(run, data, files, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda *args: run(
        "bench", *files, "--together", "--labels", data / "classes.csv", "--seeds", 1, *args
    )


def test_a_class_in_the_current_folder_is_compared_in_parallel(bench, tmp_path):
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    outcome = bench(
        "--methods", "kmeans,own_method.Halves:column=1", "--where", "rest", "--rates", "0.5", "-j", 2
    )
    results = pd.read_csv(tmp_path / "viewmend-bench/results.csv")
    assert results["method"].tolist() == ["k-means", "own_method.Halves column=1"]
    assert results["acc"][0] > 0.7 > results["acc"][1]
    assert "uniform 50% (rest)" in outcome.out


def test_a_scheduler_gives_the_same_scores(bench, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        1, 1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        assert (
            bench("--methods", "kmeans", "-o", "there", "--scheduler", cluster.scheduler_address).status == 0
        )
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 2
    bench("--methods", "kmeans", "-o", "here")
    here, there = (
        pd.read_csv(tmp_path / name / "results.csv").drop(columns="seconds") for name in ("here", "there")
    )
    pd.testing.assert_frame_equal(here, there)


def test_it_fails_when_every_run_does(bench):
    outcome = bench("--methods", "kmeans:view=9")
    assert outcome.status == 1
    assert "IndexError" in outcome.err


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (["--methods", "best"], "'best'"),
        (["--methods", "no_such_module.Class"], "no_such_module"),
        (["--methods", "kmeans:depth=3"], "'depth'"),
        (["--noise", "fog"], "'fog'"),
        (["--rates", "30"], "from 0 to 1"),
        (["--rates", "a"], "not a number"),
        (["--methods", "kmeans", "--ablations"], "airmvc"),
        (["--methods", "kmeans", "--tsne"], "callback"),
        (["--methods", "kmeans", "--sweep", "mu"], "'mu'"),
        (["--labels", "none"], "--labels"),
    ],
)
def test_mistakes_are_found_before_any_run(bench, tmp_path, args, word):
    assert bench(*args).refused(word)
    assert not list(tmp_path.iterdir())
