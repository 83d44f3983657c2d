"""--batch and --metadata."""

import json
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from toy import blobs, frames

TYPES, SITE = np.arange(150) % 3, np.arange(150) // 50 + 1
TABLES = frames(
    [x + 60 * np.random.default_rng(0).normal(size=(4, x.shape[1]))[SITE] for x in blobs(150)[:2]]
)
KNOWN = pd.DataFrame({"site": SITE, "age": np.arange(150) * 7 % 61}, TABLES["a"].index)
FIT = ("cluster", "a.csv", "b.csv", "-k", 3, "-o", "out")


@pytest.fixture(autouse=True)
def _files(run):
    for name, table in TABLES.items():
        table.to_csv(f"{name}.csv")
    KNOWN[::-1].to_csv("known.csv")


def follows(truth, folder="out"):
    return adjusted_rand_score(truth, pd.read_csv(f"{folder}/labels.csv")["cluster"]) == 1


def test_clusters_that_follow_metadata_are_told(run):
    assert "The clusters follow site." in (out := run(*FIT, "--metadata", "known.csv").out)
    assert "--batch site" in out
    site, age = json.loads(Path("out/summary.json").read_text())["metadata"]
    assert (site["clusters_follow"], age["clusters_follow"], len(age["levels"])) == (True, False, 4)


def test_a_column_of_a_table_is_left_out_and_mended_files_keep_it(run):
    TABLES["b"].assign(site=SITE).to_csv("b.csv")
    assert "follow" not in run(*FIT, "--batch", "site", "--mend").out
    assert follows(TYPES)
    assert pd.read_csv("out/mended/b.csv")["site"].tolist() == SITE.tolist()
    TABLES["b"].assign(site=SITE + 1).to_csv("b.csv")
    Path("sites.txt").write_text("\n".join(map(str, SITE)))
    assert (
        run("predict", "out/model.viewmend", "a.csv", "b.csv", "--batch", "sites.txt", "-o", "new").status
        == 0
    )
    assert follows(TYPES, "new")


def test_obs_gives_the_batch_at_fit_and_at_predict(run):
    parts = {name: anndata.AnnData(table) for name, table in TABLES.items()}
    parts["a"].obs["site"] = SITE
    mudata.MuData(parts).write("cells.h5mu")
    assert run("cluster", "cells.h5mu", "-k", 3, "--batch", "site", "--no-report", "-o", "out").status == 0
    assert run("predict", "out/model.viewmend", "cells.h5mu", "-o", "new").status == 0
    assert follows(TYPES)
    assert follows(TYPES, "new")
    assert [c["name"] for c in json.loads(Path("out/summary.json").read_text())["metadata"]] == ["site"]


def test_unusable_batches_are_refused(run):
    assert run(*FIT, "--batch", "plant", "--metadata", "known.csv").refused("plant", "site", "age")
    assert run(*FIT, "--batch", "known.csv").refused("--metadata known.csv --batch COLUMN")
    KNOWN[["site"]][1:].to_csv("sites.csv")
    assert run(*FIT, "--batch", "sites.csv").refused("no value for 1 ", "s0")
    assert run(*FIT, "--metadata", "absent.csv").refused("absent.csv")
