"""The number of clusters that ViewMend chooses, beside the silhouette and the eigengap, on labelled files.

python benchmarks/choose_k.py bbcsport.mat uci-digit.mat

Both rivals try 2 to 20 clusters on the features of the scikit-learn pipeline. `cost` is the time of a fit
that chooses over that of a fit that is told.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from measuring import measure
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import viewmend
from viewmend.bench.baselines import reduced
from viewmend.cluster.graph import neighbours
from viewmend.cluster.spectral import spectrum

NUMBERS = range(2, 21)


def by_silhouette(features: np.ndarray) -> int:
    def score(k: int) -> float:
        labels = KMeans(k, n_init=3, random_state=0).fit_predict(features)
        return silhouette_score(features, labels, sample_size=2000, random_state=0)

    return max(NUMBERS, key=score)


def by_eigengap(features: np.ndarray) -> int:
    values = spectrum(neighbours(torch.as_tensor(features).float(), 15), NUMBERS[-1] + 1, 0)[0]
    return max(NUMBERS, key=lambda k: values[k] - values[k - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args, rows = parser.parse_args(), []
    for path in args.files:
        views = viewmend.read(path, lazy=False)
        if views.labels is None:
            parser.error(f"{path} holds no labels")
        views = views[np.random.default_rng(0).permutation(len(views))]
        classes = len(np.unique(views.labels))
        told = measure(partial(viewmend.ViewMend(classes, random_state=0).fit, views))
        fits = [measure(partial(viewmend.ViewMend(random_state=s).fit, views)) for s in range(args.seeds)]
        features = np.hstack([reduced(matrix, 0) for matrix in views.matrices])
        rows.append(
            {
                "set": path.stem,
                "classes": classes,
                "viewmend": ", ".join(str(fit.result.n_clusters_) for fit in fits),
                "silhouette": by_silhouette(features),
                "eigengap": by_eigengap(features),
                "cost": round(fits[0].seconds / told.seconds, 2),
            }
        )
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
