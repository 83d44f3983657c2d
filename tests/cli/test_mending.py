"""The commands on tables with words, bad cells and mix-ups."""

import json
import os

import numpy as np
import pandas as pd
import pytest

from viewmend.cli import main

N = 240
IDS = pd.Index([f"s{i:03d}" for i in range(N)], name="patient")
FILLED, GAP, SWAPPED = list(IDS[10:22]), "s030", ["s000", "s001"]


def sound_tables():
    """Three views of three groups, tied sample by sample."""
    rng, group = np.random.default_rng(0), np.arange(N) % 3
    latent = 4 * np.eye(3, 6)[group] + rng.normal(size=(N, 6))
    noisy = (50 + latent @ rng.normal(size=(6, 10)) + rng.normal(0, 0.2, (N, 10)) for _ in range(3))
    tables = {
        name: pd.DataFrame(x.round(2), IDS).add_prefix(name) for name, x in zip("abc", noisy, strict=True)
    }
    tables["c"] = tables["c"].assign(colour=np.array(["red", "green", "blue"])[group], site=7)
    return tables


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """a.csv has a fill value, b.csv a swap between groups, and c.csv a gap; out/ has `cluster --mend`."""
    folder, tables = tmp_path_factory.mktemp("faults"), sound_tables()
    tables["a"].loc[FILLED, "a2"] = -999
    tables["b"].loc[SWAPPED] = tables["b"].loc[SWAPPED[::-1]].to_numpy()
    tables["c"].loc[GAP, "colour"] = None
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv")
    args = ["cluster", *inputs(folder), "--drop", "site", "-k", 3, "--mend", "-o", folder / "out"]
    assert main(list(map(str, args))) == 0
    return folder


def inputs(folder, names="abc"):
    return [folder / f"{name}.csv" for name in names]


def texts(path):
    return pd.read_csv(path, index_col=0, dtype=str, keep_default_na=False)


@pytest.fixture
def predict(run, folder):
    model = folder / "out/model.viewmend"
    return lambda *args: run("predict", model, *inputs(folder), "--drop", "site", "-o", "new", *args)


def test_bad_cells_and_owners_are_listed_and_told(folder):
    cells, issues = texts(folder / "out/cell_issues.csv"), texts(folder / "out/issues.csv")
    assert sorted(cells.index) == FILLED
    assert cells[["view", "column", "value", "issue"]].drop_duplicates().to_numpy().tolist() == [
        ["a", "a2", "-999", "fill"]
    ]
    assert issues.loc[SWAPPED, "belongs_to"].tolist() == SWAPPED[::-1]
    summary = json.loads((folder / "out/summary.json").read_text())
    assert (summary["cell_issue_counts"], summary["n_misplaced"]) == ({"fill": 12}, 2)
    for sentence in ("12 cells are bad in a: 12 fill values.", "2 samples hold another sample"):
        assert sentence in " ".join(summary["summary"])
    assert "12 fill values in a, column a2" in (folder / "out/report.html").read_text(encoding="utf-8")
    assert (
        summary["summary"][-1] == "Mending filled 1 gap, corrected 12 cells and gave 2 misplaced rows back."
    )


def test_the_mended_files_are_the_inputs_with_the_listed_changes(folder):
    given = {name: texts(folder / f"{name}.csv") for name in "abc"}
    expected = {name: table.copy() for name, table in given.items()}
    for change in texts(folder / "out/changes.csv").itertuples():
        if change.why == "mixup":
            expected[change.view].loc[change.Index] = given[change.view].loc[change.new]
        else:
            expected[change.view].loc[change.Index, change.column] = change.new
    for name, table in expected.items():
        assert (folder / f"out/mended/{name}.csv").read_text() == table.to_csv(lineterminator="\n")
    assert expected["c"].loc[GAP, "colour"] == "red"
    assert expected["b"].astype(float).equals(sound_tables()["b"])


def test_fix_and_keep_choose_what_is_touched(predict, folder, tmp_path):
    assert predict("--mend", "--fix", "gaps,cells", "--keep", "a").status == 0
    assert texts(tmp_path / "new/changes.csv")[["view", "why"]].to_numpy().tolist() == [["c", "gap"]]
    for name in "ab":
        assert (tmp_path / f"new/mended/{name}.csv").read_bytes() == (folder / f"{name}.csv").read_bytes()


@pytest.mark.parametrize(
    ("args", "word"),
    [("--fix gaps", "needs --mend"), ("--mend --fix all", "mixups"), ("--mend --keep z", "'z'")],
)
def test_a_wrong_choice_is_refused_before_the_fit(run, folder, args, word):
    outcome = run("cluster", *inputs(folder), *args.split())
    assert outcome.refused(word)
    assert "Fitting" not in outcome.err


def test_the_labels_are_those_of_the_corrected_samples(run, folder, tmp_path):
    args = ["--mend", "--keep", "a", "-k", 3, "-o", "out", "--no-report"]
    assert run("cluster", *inputs(folder, "ab"), *args).status == 0
    labels = pd.read_csv(tmp_path / "out/labels.csv", index_col=0)
    assert labels.loc[SWAPPED, "cluster"].tolist() == labels.loc[["s003", "s004"], "cluster"].tolist()
    assert (labels.loc[SWAPPED, "confidence"] > 0.6).all()
    assert (labels.loc[SWAPPED, "clean_b"] <= 0.5).all()


def test_a_file_that_is_out_of_step_is_told_first_in_one_sentence(run, folder, tmp_path):
    order = np.random.default_rng(0).permutation(N)  # Groups that take turns would hide the shift.
    for name, table in sound_tables().items():
        rows = np.roll(order, 1) if name == "b" else order
        table.iloc[rows].set_axis(IDS[order]).to_csv(tmp_path / f"{name}.csv")
    out = run("predict", folder / "out/model.viewmend", *inputs(tmp_path), "--drop", "site").out
    first, second = out.splitlines()[:2]
    assert first.startswith("Most rows of b (")
    assert "out of step" in second


def test_inspect_shows_each_columns_type_and_type_overrides_it(run, folder):
    def lines(*args):
        return {" ".join(line.split()) for line in run("inspect", folder / "c.csv", *args).out.splitlines()}

    assert {
        "c category colour",
        "c measurement " + ", ".join(f"c{j}" for j in range(10)) + ", site",
    } <= lines()
    assert {"c category colour, site", "c amount c0"} <= lines(
        "--type", "site=category", "--type", "c0=amount"
    )
    assert run("inspect", folder / "c.csv", "--type", "c0=money").refused("money")


def test_text_goes_through_the_encoder_named_and_a_file_name_may_be_latin_1(run, folder, tmp_path):
    words = np.array(
        [["red apple", "ripe cherry"], ["green pear", "fresh lime"], ["blue plum", "dark grape"]]
    )
    titles = pd.DataFrame({"title": words[np.arange(N) % 3, np.arange(N) % 2]}, IDS)
    titles.to_csv(name := os.fsdecode(b"caf\xe9.csv"))
    args = ["--encoder", "title=tfidf", "--type", "a0=amount", "--mend", "-k", 3, "-o", "out"]
    assert run("cluster", folder / "a.csv", name, *args).status == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (
        summary["parameters"].items()
        >= {"encoders": {"title": "tfidf"}, "column_types": {"a0": "amount"}}.items()
    )
    assert [view["view"] for view in summary["views"]] == ["a", "café"]
    assert any("apple" in marker["feature"] for marker in summary["markers"])
    assert (tmp_path / "out/mended" / name).read_bytes() == (tmp_path / name).read_bytes()
    assert "café text" in " ".join(run("inspect", name, "--type", "title=text").out.split())
    assert run("predict", "out/model.viewmend", name).status == 0
