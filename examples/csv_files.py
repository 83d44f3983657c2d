"""Cluster three CSV files, list their bad rows, mend them, and label new samples with the saved model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import viewmend
from viewmend.datasets import corrupt, make_views

with TemporaryDirectory() as temporary:
    folder = Path(temporary)

    # Stand-ins for your files: a row a sample, with its ID in the first column. The order need not agree.
    generated, _ = corrupt(make_views(400, 4, (40, 30, 20), random_state=0), 0.2, random_state=0)
    for name, matrix in zip(["rna", "protein", "lipid"], generated.matrices, strict=True):
        table = pd.DataFrame(matrix).add_prefix(name).add_prefix("patient", axis=0)
        table[:350].sample(frac=1, random_state=len(name)).to_csv(folder / f"{name}.csv", index_label="id")
        table[350:].to_csv(folder / f"new_{name}.csv", index_label="id")

    views = viewmend.read(folder / "rna.csv", folder / "protein.csv", folder / "lipid.csv")
    model = viewmend.ViewMend(random_state=0).fit(views)
    print(f"{model.n_clusters_} clusters")
    print(model.find_issues(views)[["sample", "view", "issue", "clean_proba"]].head())

    mended, changed = model.mend(views, return_mask=True)
    print("Rows rebuilt:", dict(zip(mended.names, changed.sum(axis=0).tolist(), strict=True)))

    # New samples may lack a view: here, the lipids.
    model.save(folder / "model.viewmend")
    new = viewmend.read(folder / "new_rna.csv", folder / "new_protein.csv")
    print(pd.Series(viewmend.load(folder / "model.viewmend").predict(new), new.sample_ids).head())
