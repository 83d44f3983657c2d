"""Plant mix-ups in one view of each set, and score what `find_issues` and `mend` make of them.

python benchmarks/mixups.py handwritten.mat msrc.mat --kinds swap shift duplicate

Each seed shuffles the samples, keeps at most 3,000, and hits the next view. All figures are in percent:
F1 over the samples listed; the hit rows whose owner is named, and that `mend` restores bit for bit; and the
names that are wrong. The kind "none" plants nothing, and gives the share of rows that are listed anyway.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import viewmend
from viewmend.data.matrix import to_dense

MOST_SAMPLES = 3000


def scores(matrices: list[np.ndarray], kind: str, rate: float, seed: int) -> dict[str, float]:
    order = np.random.default_rng(seed).permutation(len(matrices[0]))[:MOST_SAMPLES]
    clean, view = [matrix[order] for matrix in matrices], seed % len(matrices)
    filed, source = list(clean), np.arange(len(order))
    if kind != "none":
        positions = source[:, None].astype(float)
        source = viewmend.datasets.corrupt([positions] * 2, rate, kind, "rest", seed)[0][1][:, 0].astype(int)
        filed[view] = clean[view][source]
    model = viewmend.ViewMend(random_state=seed).fit(filed)
    issues = model.find_issues(filed).query("issue != 'missing'")
    if kind == "none":
        return {"listed": len(issues) / model.missing_.size}
    hit, listed = np.flatnonzero(source != np.arange(len(order))), issues["sample"].unique()
    names = issues.dropna(subset="belongs_to")
    sample, owner = names[["sample", "belongs_to"]].to_numpy(int).T
    right = source[sample] == owner
    mended = model.mend(filed, fix="mixups")[view]
    return {
        "f1": 2 * np.isin(listed, hit).sum() / (len(listed) + len(hit)),
        "named": np.sum(right & (names["view"] == model.view_names_[view])) / len(hit),
        # Two views cannot say which of them moved, so the partner's name is no wrong one.
        "wrong": np.sum(~right & (source[owner] != sample)) / max(len(names), 1),
        "restored": (mended[hit] == clean[view][hit]).all(axis=1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--kinds", nargs="+", default=["none", "swap", "shift", "duplicate"])
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, nargs="+", default=[20, 21, 22])
    args, rows = parser.parse_args(), []
    warnings.filterwarnings("ignore", ".*cannot be seen")
    for path in args.files:
        matrices = [to_dense(matrix) for matrix in viewmend.read(path, lazy=False).matrices]
        for kind in args.kinds:
            runs = pd.DataFrame([scores(matrices, kind, args.rate, seed) for seed in args.seeds])
            rows.append({"set": path.stem, "kind": kind, **(100 * runs.mean())})
    print(pd.DataFrame(rows).round(1).to_string(index=False, na_rep="-"))


if __name__ == "__main__":
    main()
