import json

import numpy as np
import pandas as pd
import pytest

import viewmend
from viewmend.metrics import evaluate


def table(path):
    return pd.read_csv(path, index_col="sample")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_cluster_finds_the_groups_and_the_bad_rows(data, fitted):
    labels, corrupted = table(fitted / "labels.csv"), table(data / "corrupted.csv")
    assert list(labels) == ["cluster", "confidence", "clean_rna", "clean_protein", "clean_lipid"]
    assert evaluate(table(data / "classes.csv").loc[labels.index, "class"], labels["cluster"])["acc"] > 0.95
    assert (labels.loc[corrupted["rna"], "clean_rna"] < 0.5).mean() > 0.8
    assert list(table(fitted / "issues.csv").query("issue == 'missing'").index) == list(labels.index[-5:])


def test_the_summary_lists_the_files_and_every_guess(data, files, fitted):
    written = {path.relative_to(fitted).as_posix() for path in fitted.rglob("*") if path.is_file()}
    assert set(summary(fitted)["files"]) == written > {"model.viewmend", "report.html", "mended/rna.csv"}
    assert summary(fitted)["notes"] == viewmend.read(*files, labels=data / "classes.csv").notes != []


def test_mending_changes_just_the_rows_in_the_mask(data, fitted):
    mask = table(fitted / "mended_mask.csv")
    changed = ~np.isclose(table(fitted / "mended/rna.csv"), table(data / "rna.csv")).all(axis=1)
    assert changed.any()
    assert np.array_equal(changed, mask["rna"])
    assert mask["lipid"][-5:].any()


def test_a_run_repeats_by_default_and_labels_do_not_reach_it(run, files, fitted, tmp_path):
    outcome = run("cluster", *files, "-o", "out", "--no-report")
    assert (tmp_path / "out/labels.csv").read_bytes() == (fitted / "labels.csv").read_bytes()
    assert not (tmp_path / "out/report.html").exists()
    assert "3 clusters" in outcome.out
    assert "Fitting" in outcome.err
    assert "Fitting" not in outcome.out


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (
            "-k 2-4 --weight lipid=0 --seed 7",
            {"n_clusters": [2, 3, 4], "view_weights": {"lipid": 0}, "random_state": 7},
        ),
        ("-k 3 --method airmvc --preset fast --trusted-view protein", {"trusted_view": "protein"}),
        (
            "-k 2 --method dealmvc --kind rna=continuous --max-samples 99",
            {"max_samples": 99, "view_kinds": {"rna": "continuous"}},
        ),
    ],
)
def test_options_reach_the_estimator(run, files, tmp_path, args, expected):
    assert run("cluster", *files, *args.split(), "-o", "out", "--no-report", "-q")[::2] == (0, "")
    assert summary(tmp_path / "out")["parameters"].items() >= expected.items()


def test_predict_repeats_the_fit(run, files, fitted, tmp_path):
    assert run("predict", fitted / "model.viewmend", *files, "-o", "out").status == 0
    for name in ("labels.csv", "issues.csv"):
        pd.testing.assert_frame_equal(table(tmp_path / "out" / name), table(fitted / name), atol=2e-4)


def test_predict_without_a_view(run, data, files, fitted, tmp_path):
    outcome = run(
        "predict",
        fitted / "model.viewmend",
        *files[:2],
        "--labels",
        data / "classes.csv",
        "--mend",
        "-o",
        "out",
    )
    assert "ACC" in outcome.out
    assert summary(tmp_path / "out")["scores"]["acc"] > 0.9
    assert (table(tmp_path / "out/labels.csv")["clean_lipid"] == 0).all()
    assert [view["missing"] for view in summary(tmp_path / "out")["views"]] == [0, 0, 150]


def test_predict_refuses_what_is_not_a_model(run, files):
    assert run("predict", *files).refused("rna.csv")


def test_an_annotated_copy_opens_with_mudata(run, files, fitted, tmp_path):
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    mudata.MuData({path.stem: anndata.AnnData(table(path)) for path in files}).write(tmp_path / "cells.h5mu")
    assert run("predict", fitted / "model.viewmend", "cells.h5mu", "--annotate", "-o", "out").status == 0
    cells = mudata.read_h5mu(tmp_path / "out/annotated.h5mu")
    assert cells.obs["viewmend"].astype(int).to_dict() == table(fitted / "labels.csv")["cluster"].to_dict()
    assert len(cells.obsm["X_viewmend"]) == 150


def test_a_scheduler_gives_the_same_labels_as_parquet(run, files, fitted, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        assert (
            run("cluster", *files, "--scheduler", cluster.scheduler_address, "--mend", "-o", "out").status
            == 0
        )
    labels = pd.read_parquet(tmp_path / "out/labels.parquet")
    assert labels["cluster"].tolist() == table(fitted / "labels.csv")["cluster"].tolist()
    assert summary(tmp_path / "out")["mended_rows"] == summary(fitted)["mended_rows"]


def test_inspect_shows_what_was_understood(run, data, files, tmp_path):
    out = run("inspect", *files, "--labels", data / "classes.csv", "--drop", "rna0").out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert {
        "Samples: 150",
        "In every view: 145",
        "Missing from a view: 5 (s145, s146, s147 and 2 more)",
    } <= set(lines)
    assert "Labels: 3 classes" in out
    assert "rna continuous dense rna1, rna2, rna3 and 20 more 150 23 0 0" in lines
    assert "lipid continuous dense lipid0, lipid1, lipid2 and 13 more 145 16 5 0" in lines
    assert all(guess in out for guess in viewmend.read(*files).notes)
    assert not list(tmp_path.iterdir())


def test_users_text_is_neither_markup_nor_escape_codes(run, tmp_path):
    (tmp_path / "t.csv").write_text("id,[/bold],:smile:,\x1b[2J\na,1,2,3\nb,,5,6\nc,7,8,1\n")
    out = run("inspect", "t.csv", "--names", "[red]x").out
    assert "[/bold], :smile:, \\x1b[2J" in out
    assert next(line for line in out.splitlines() if line.startswith("[red]x")).split()[-1] == "1"
    assert run("inspect", "[/x].csv").refused("[/x].csv")


def test_the_report_has_the_data_sets_name_and_no_local_path(data, fitted):
    page = (fitted / "report.html").read_text(encoding="utf-8")
    assert f"<h1>{data.name}</h1>" in page
    assert "lipid.csv" in page
    assert data.parent.name not in page


def test_the_demo_works_and_can_be_run_again(run, tmp_path, monkeypatch):
    assert run("demo").status == 0
    found = summary(tmp_path / "viewmend-demo")
    assert found["scores"]["acc"] > 0.7
    told = "\n".join(found["summary"])
    assert all(part in told for part in ("20 of 20", "2 of 2", "10 of 10", "belongs to", "were given back"))
    assert found["detection"]["auroc"] > 0.95
    assert {"digits.png", "report.html", "data/pixels.csv"} < set(found["files"])
    digits = viewmend.datasets.load_digit_views()
    monkeypatch.setattr(viewmend.datasets, "load_digit_views", lambda: digits[:200])
    assert run("demo").status == 0
    assert summary(tmp_path / "viewmend-demo")["n_samples"] == 200
