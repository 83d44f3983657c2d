"""From a MuData of three runs to an annotated one, whose clusters are cell types and not runs.

Needs the `singlecell` extra. With a file of your own, start from `cells = mudata.read_h5mu(path)`.
"""

import anndata
import mudata
import numpy as np
import pandas as pd
from scipy import sparse

import viewmend

rng = np.random.default_rng(0)
kind, run = rng.integers(4, size=600), rng.integers(3, size=600)
run[kind == 3] = 0  # only the first run has the fourth type


def counts(width: int, prefix: str) -> anndata.AnnData:
    """Each run has its own depth, and its own efficiency for every feature."""
    types = rng.normal(0, 1.5, (4, width)) * (rng.random((4, width)) < 0.3)
    rates = np.exp(rng.normal(0, 1.2, width) + types[kind] + rng.normal(0, 0.8, (3, width))[run])
    depth = np.array([1500, 500, 3000])[run] * rng.lognormal(0, 0.3, 600)
    values = rng.poisson(rates / rates.sum(1, keepdims=True) * depth[:, None])
    return anndata.AnnData(
        sparse.csr_matrix(values), var=pd.DataFrame(index=[f"{prefix}{j}" for j in range(width)])
    )


cells = mudata.MuData({"rna": counts(1500, "gene"), "protein": counts(40, "antibody")})
cells.obs["run"] = pd.Categorical.from_codes(run, ["monday", "tuesday", "friday"])

model = viewmend.ViewMend(random_state=0).fit(cells, batch="run")
annotated = model.annotate(cells)  # finds the batches in the same column
markers = model.find_markers(cells, top=1)

print(pd.crosstab(annotated.obs["viewmend"], [kind, annotated.obs["run"]], colnames=["type", "run"]))
print(markers[["cluster", "view", "feature", "log2_fold_change", "share_in_cluster", "p_adjusted"]])
