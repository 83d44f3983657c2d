"""Find the samples that were mixed up between three assay files, and give each row back to its owner."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import viewmend

with TemporaryDirectory() as temporary:
    folder = Path(temporary)

    # Stand-ins for your files: 200 patients, whose twelve traits show in every assay.
    rng = np.random.default_rng(0)
    traits, ids = rng.normal(size=(200, 12)), pd.Index([f"P{i:03}" for i in range(200)], name="id")
    measured = {
        name: traits @ rng.normal(size=(12, width)) + rng.normal(size=(200, width))
        for name, width in {"rna": 300, "protein": 80, "lipid": 50}.items()
    }
    filed = {name: values.copy() for name, values in measured.items()}
    filed["protein"][[20, 150]] = measured["protein"][[150, 20]]  # two tubes swapped
    filed["lipid"][60:65] = np.roll(measured["lipid"][60:65], 1, axis=0)  # a rack loaded one place off
    filed["rna"][101] = measured["rna"][7]  # one sample run twice
    for name, values in filed.items():
        pd.DataFrame(values, ids).add_prefix(name).to_csv(folder / f"{name}.csv")

    views = viewmend.read(*(folder / f"{name}.csv" for name in filed))
    model = viewmend.ViewMend(random_state=0).fit(views)
    issues = model.find_issues(views).sort_values("sample")
    print(issues[["sample", "view", "belongs_to", "detail"]].to_string(index=False))

    mended = model.mend(views)
    for name in ("protein", "lipid"):
        print(f"{name} is as measured again:", np.allclose(mended[name], measured[name]))
