import numpy as np
import pandas as pd
import pytest

from viewmend.bench import figures, studies
from viewmend.bench.baselines import JoinedKMeans
from viewmend.bench.comparison import to_latex, to_markdown
from viewmend.bench.methods import parse_method
from viewmend.bench.runs import COLUMNS
from viewmend.datasets import corrupt, make_views
from viewmend.metrics import evaluate

RESULTS = pd.DataFrame(
    [
        {
            "method": method,
            "noise": noise,
            "rate": rate,
            "where": where,
            "seed": seed,
            "acc": acc + 0.1 * seed,
        }
        for method, acc in [("a|b_&", 0.8), ("other", 0.5)]
        for noise, rate, where in [("none", 0, "none"), ("swap", 0.3, "any")]
        for seed in range(2)
    ],
    columns=COLUMNS,
).assign(set="$x$", nmi=0.5, ari=0.25, purity=0.75)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("viewmend", "ViewMend"),
        ("AIRMVC", "AIRMVC (fast)"),
        ("dealmvc:tau=0.5:preset=paper", "DealMVC (paper) tau=0.5"),
        ("sklearn.cluster.KMeans:copy_x=false", "sklearn.cluster.KMeans copy_x=False"),
    ],
)
def test_a_label_names_the_preset_and_the_settings(text, label):
    assert parse_method(text).label == label


def test_a_methods_own_settings_win():
    model = parse_method("viewmend:n_clusters=auto").build(n_clusters=3, random_state=4, unknown=1)
    assert (model.n_clusters, model.random_state) == ("auto", 4)


@pytest.mark.parametrize(("name", "count"), [("viewmend", 4), ("airmvc", 4), ("dealmvc", 7)])
def test_each_ablation_is_a_different_estimator(name, count):
    method = parse_method(name)
    assert len({repr(each.build()) for each in [method, *studies.ablate([method])]}) == count + 1


def test_a_sweep_covers_the_methods_that_take_the_parameter():
    points = studies.sweep(list(map(parse_method, ["airmvc", "dealmvc", "kmeans"])), "mu")
    assert [(point.base, point.method.build().mu) for point in points] == [
        ("DealMVC (fast)", mu) for mu in (0.01, 0.1, 1, 10)
    ]


def test_tables_hold_mean_and_spread_and_keep_text_literal():
    assert r"| swap 30% (any) | a\|b\_& | **85.0 ± 7.1** |" in to_markdown(RESULTS)
    assert "| clean | other | 55.0 ± 7.1 |" in to_markdown(RESULTS)
    assert r"swap 30\% (any) & a\textbar{}b\_\& & \textbf{85.0 $\pm$ 7.1} &" in to_latex(RESULTS)
    assert r"\caption{\$x\$." in to_latex(RESULTS)


def test_noise_curves_start_at_the_clean_runs():
    (ax,) = figures.noise_figure(RESULTS).axes
    assert np.allclose(ax.containers[0].lines[0].get_xydata(), [[0, 85], [30, 85]])


def test_the_baseline_takes_sparse_counts_with_missing_rows():
    views = make_views(150, 3, (2000, 2000), sparse=True, separation=8, random_state=0)
    matrices = corrupt(views.matrices, 0.1, "missing", random_state=0)[0]
    assert evaluate(views.labels, JoinedKMeans(3, 0).fit(matrices).labels_)["acc"] > 0.95
