"""`mend`, given no mask, against scikit-learn's KNNImputer, given the true one.

python benchmarks/mending.py uci-digit.mat bdgp.mat

Columns are standardised, and 30% of the samples get uniform noise in any view. The figures are the mean
squared error on the hit rows; the column means score about 1.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.preprocessing import scale

import viewmend
from viewmend.data.matrix import to_dense


def errors(truth: list[np.ndarray], seed: int) -> dict[str, float]:
    noisy, hit = viewmend.datasets.corrupt(truth, 0.3, "uniform", random_state=seed)
    cells, whole = np.repeat(hit, [view.shape[1] for view in truth], axis=1), np.hstack(truth)
    guesses = {
        "mend": np.hstack(viewmend.ViewMend(random_state=seed).fit(noisy).mend(noisy)),
        "KNNImputer": KNNImputer().fit_transform(np.where(cells, np.nan, whole)),
    }
    return {name: np.square(guess - whole)[cells].mean() for name, guess in guesses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args, rows = parser.parse_args(), []
    for path in args.files:
        truth = [scale(to_dense(matrix).astype(float)) for matrix in viewmend.read(path, lazy=False).matrices]
        rows += [{"set": path.stem, **errors(truth, seed)} for seed in range(args.seeds)]
    print(pd.DataFrame(rows).groupby("set", sort=False).mean().round(3))


if __name__ == "__main__":
    main()
