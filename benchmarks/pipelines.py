"""A default fit beside the quickest pipelines that a skilled user would build, which find no bad rows.

    python benchmarks/pipelines.py [small million views cells] [--seed N]

Needs faiss-cpu, igraph and harmonypy, and 6 GB of memory. Run nothing else meanwhile.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import Cost, measure
from peers import kmeans
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from viewmend import ViewMend, Views
from viewmend.datasets import corrupt, make_views
from viewmend.metrics import evaluate

GROUPS, WIDTHS = 10, (128, 64, 32)
CELLS, TYPES, RUNS, GENES, PROTEINS = 100_000, 12, 4, 20_000, 100


class Race(NamedTuple):
    truth: np.ndarray
    ours: Callable[[], np.ndarray]
    other: Callable[[], np.ndarray]


def fitted(matrices: list, k: int | str = GROUPS, batch: np.ndarray | None = None) -> np.ndarray:
    return ViewMend(k, random_state=0).fit(matrices, batch=batch).labels_


def damaged(n: int, widths: tuple[int, ...], seed: int) -> Views:
    """Ten groups; a tenth of the samples have garbage in some of their views."""
    return corrupt(make_views(n, GROUPS, widths, separation=6, random_state=seed), 0.1, random_state=seed)[0]


def small(seed: int) -> Race:
    """10,000 samples, beside PCA and scikit-learn's k-means."""
    views = damaged(10_000, WIDTHS, seed)
    return Race(views.labels, partial(fitted, views.matrices), partial(kmeans, views.matrices, GROUPS))


def million(seed: int) -> Race:
    """A million samples, beside PCA that is fitted on 2% of them, and faiss's k-means."""
    import faiss

    views = damaged(10**6, WIDTHS, seed)

    def other() -> np.ndarray:
        reducers = [PCA(32).fit(matrix[::50]) for matrix in views.matrices]
        joined = np.hstack([normalize(r.transform(m)) for r, m in zip(reducers, views.matrices, strict=True)])
        clusterer = faiss.Kmeans(joined.shape[1], GROUPS, nredo=10)
        clusterer.train(joined)
        return clusterer.assign(joined)[1]

    return Race(views.labels, partial(fitted, views.matrices), other)


def views(seed: int) -> Race:
    """24 views of six columns, beside our own fit on the same columns in three views."""
    many = damaged(2000, (6,) * 24, seed)
    few = np.hsplit(np.hstack(many.matrices), 3)
    return Race(many.labels, partial(fitted, many.matrices), partial(fitted, few))


def cells(seed: int) -> Race:
    """100,000 cells from four runs, with no number given, beside PCA, Harmony and Leiden."""
    rng = np.random.default_rng(seed)
    shares = 0.75 ** np.arange(TYPES)
    types, runs = rng.choice(TYPES, CELLS, p=shares / shares.sum()), rng.integers(RUNS, size=CELLS)

    def counts(width: int, depth: int, markers: float) -> sparse.csr_array:
        logs = rng.normal(0, 1.5, width) + rng.normal(0, 0.3, (RUNS, 1, width))
        rates = np.exp(logs + rng.normal(size=(TYPES, width)) * (rng.random((TYPES, width)) < markers))
        rates /= rates.sum(2, keepdims=True)
        blocks = []
        for rows in np.array_split(np.arange(CELLS), 100):
            expected = rates[runs[rows], types[rows]] * rng.lognormal(np.log(depth), 0.3, (len(rows), 1))
            blocks.append(sparse.csr_array(rng.poisson(expected).astype(np.float32)))
        return sparse.vstack(blocks, format="csr")

    rna, protein = counts(GENES, 1300, 0.05), counts(PROTEINS, 1000, 0.3).toarray()
    return Race(types, partial(fitted, [rna, protein], "auto", runs), partial(leiden, rna, protein, runs))


def leiden(rna: sparse.csr_array, protein: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """30 components each of 2,000 variable genes and of the proteins' log ratios; 15 neighbours by HNSW."""
    import faiss
    import harmonypy
    import igraph
    from sklearn.utils.sparsefuncs import mean_variance_axis

    logs = (normalize(rna, norm="l1") * 10_000).log1p()
    mean, variance = mean_variance_axis(logs, 0)
    genes = logs[:, np.argsort(variance / (mean + 0.1))[-2000:]].toarray()
    ratios = np.log1p(protein)
    ratios -= ratios.mean(1, keepdims=True)
    reducer = PCA(30, svd_solver="covariance_eigh")
    joined = np.hstack([normalize(reducer.fit_transform(view)) for view in (genes, ratios)])
    harmony = harmonypy.run_harmony(joined, pd.DataFrame({"run": runs.astype(str)}), "run", verbose=False)
    points, index = np.float32(harmony.Z_corr), faiss.IndexHNSWFlat(joined.shape[1], 16)
    index.add(points)
    near = index.search(points, 16)[1]
    graph = igraph.Graph(len(points), np.column_stack([np.arange(len(near)).repeat(16), near.ravel()]))
    return np.array(graph.simplify().community_leiden("modularity", resolution=0.5).membership)


def described(cost: Cost, truth: np.ndarray) -> str:
    accuracy = 100 * evaluate(truth, cost.result)["acc"]
    return f"{cost.seconds:.2f} s, {cost.extra_mib:.0f} MiB, ACC {accuracy:.1f}"


def main() -> None:
    races = {race.__name__: race for race in (small, million, views, cells)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("races", nargs="*", choices=races)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warm = damaged(500, WIDTHS, args.seed).matrices  # so that neither side pays for one-off set-up
    fitted(warm), kmeans(warm, GROUPS)
    for name in args.races or races:
        truth, *sides = races[name](args.seed)
        ours, other = (measure(side, repeats=1 if len(truth) > 10_000 else 3) for side in sides)
        said = [described(cost, truth) for cost in (ours, other)]
        print(f"{name}: {ours.seconds / other.seconds:.2f}x; {said[0]} beside {said[1]}", flush=True)


if __name__ == "__main__":
    main()
