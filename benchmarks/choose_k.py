"""How well ViewMend finds groups when it is not told their number, on labelled files.

python benchmarks/choose_k.py bbcsport.mat uci-digit.mat

Figures are the adjusted Rand index in percent: of `labels_`, of the best of `levels_`, of a fit that is told
the number of classes, and between two fits with other seeds and row orders (`steady`). `cost` is the CPU
time of a fit that chooses over that of a fit that is told.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import viewmend


def fit(views: viewmend.Views, n_clusters: int | str, seed: int) -> tuple[viewmend.ViewMend, float]:
    start = time.process_time()
    return viewmend.ViewMend(n_clusters, random_state=seed).fit(views), time.process_time() - start


def figures(views: viewmend.Views, seed: int) -> dict[str, float]:
    truth, order = views.labels, np.random.default_rng(seed).permutation(len(views))
    shuffled, _ = fit(views[order], "auto", seed + 1000)  # first, so that it pays for the imports
    chosen, choosing = fit(views, "auto", seed)
    told, being_told = fit(views, len(np.unique(truth)), seed)
    return {
        "classes": told.n_clusters_,
        "k": chosen.n_clusters_,
        "ari": 100 * adjusted_rand_score(truth, chosen.labels_),
        "best_level": 100 * max(adjusted_rand_score(truth, level) for level in chosen.levels_.T),
        "told": 100 * adjusted_rand_score(truth, told.labels_),
        "steady": 100 * adjusted_rand_score(chosen.labels_[order], shuffled.labels_),
        "cost": choosing / being_told,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=20)
    args, rows = parser.parse_args(), {}
    for path in args.files:
        views = viewmend.read(path, lazy=False)
        if views.labels is None:
            parser.error(f"{path} holds no labels")
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        rows[path.stem] = pd.DataFrame([figures(views, seed) for seed in seeds]).mean()
    print(pd.DataFrame(rows).T.round(1).to_string())


if __name__ == "__main__":
    main()
