"""Write three generated assays of 200 patients into the folder `cohort`, with three everyday mix-ups."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
traits = rng.normal(size=(200, 12))  # what tells the patients apart; it shows in every assay
traits[:, :3] += 6 * np.eye(3)[rng.integers(3, size=200)]  # three subtypes
assays = {
    name: traits @ rng.normal(size=(12, width)) + rng.normal(size=(200, width))
    for name, width in {"rna": 300, "protein": 80, "lipid": 50}.items()
}
assays["protein"][[20, 150]] = assays["protein"][[150, 20]]  # two tubes swapped
assays["lipid"][60:63] = np.roll(assays["lipid"][60:63], 1, axis=0)  # a rack loaded one place off
assays["rna"][101] = assays["rna"][7] + rng.normal(size=300)  # one patient run twice

Path("cohort").mkdir(exist_ok=True)
ids = pd.Index([f"P{i:03}" for i in range(200)], name="id")
for name, values in assays.items():
    pd.DataFrame(values, ids).add_prefix(name).round(2).to_csv(f"cohort/{name}.csv")
print("Wrote cohort/rna.csv, cohort/protein.csv and cohort/lipid.csv.")
