"""Cluster a MuData whose modalities hold different cells, and put the results into `.obs` and `.obsm`.

Needs the `singlecell` extra. With a file of your own, start from `cells = mudata.read_h5mu(path)`.
"""

import anndata
import mudata
import pandas as pd

import viewmend
from viewmend.datasets import make_views

generated = make_views(400, 4, (1500, 3000), sparse=True, terms_per_row=150, random_state=0)
rna, atac = map(anndata.AnnData, generated.matrices)
rna.var_names, atac.var_names = "gene" + rna.var_names, "peak" + atac.var_names
cells = mudata.MuData({"rna": rna, "atac": atac[:360].copy()})  # 40 cells have no ATAC profile

model = viewmend.ViewMend(random_state=0).fit(cells)
annotated = model.annotate(cells)

print(annotated.obs.filter(like="viewmend").tail())
print("Embedding, for scanpy.pp.neighbors(use_rep='X_viewmend'):", annotated.obsm["X_viewmend"].shape)
print(
    pd.crosstab(
        generated.labels, annotated.obs["viewmend"].to_numpy(), rownames=["type"], colnames=["cluster"]
    )
)
