import numpy as np
import pandas as pd
from known_fit import KnownFit

from viewmend.report import summarize, worklist
from viewmend.report.attention import attention


def test_the_worst_of_every_kind_and_their_owners_stay_when_most_is_left_out(monkeypatch):
    for name, bound in {"_SAMPLES": 200, "_SAMPLES_WITH_ISSUES": 60, "_ISSUES": 100}.items():
        monkeypatch.setattr(worklist, name, bound)
    model = KnownFit(n=2000).fit()
    model.clean_proba_[1999, 0] = 0.45  # the mildest, and alone in its view
    model.cell_issues = [("s1998", "rna", "rna_1", "fill", 0.4, "")]
    issues = model.find_issues(model.views())
    issues.loc[issues["sample"] == "s1996", "belongs_to"] = "s1997"
    work = summarize(model, model.views(), issues).worklist
    assert len(work.samples) < 250
    assert {"s0", "s1", "s1996", "s1997", "s1998", "s1999"} < set(work.samples["sample"])
    assert len(work.issues) <= 100
    assert set(zip(work.issues["view"], work.issues["issue"], strict=True)) == set(work.row_counts.index)
    assert work.row_counts.sum() == len(issues)


def test_bad_rows_are_listed_before_missing_ones():
    assert KnownFit().fit().summary().worklist.issues["issue"].tolist() == ["garbage"] * 60 + ["missing"] * 60


def test_a_column_is_shown_without_its_bad_cells():
    model = KnownFit().fit()
    views = model.views()
    sound = np.delete(views["rna"][:, 1], 7)
    views["rna"][7, 1] = -999
    model.cell_issues = [("s7", "rna", "rna_1", "fill", 0.0, "")]
    low, high, counts = model.summary(views).worklist.histograms["rna", "rna_1"]
    assert (low, high) == (sound.min(), sound.max())
    assert counts == np.histogram(sound, 20)[0].tolist()


def test_a_sample_without_a_view_is_listed_but_has_no_place():
    model = KnownFit().fit()
    model.labels_[3], model.missing_[3], model.clean_proba_[3] = -1, True, 0
    summary = model.summary()
    assert summary.worklist.samples.loc[3, "n_issues"] == 3
    assert pd.isna(summary.worklist.samples.loc[3, "x"])
    assert len(summary.points) == 299


def test_attention_has_a_line_a_kind_with_the_gravest_first():
    model = KnownFit().fit()
    model.clean_proba_[2, 0] = 0.1
    model.cell_issues = [("s1", "rna", f"rna_{j}", "fill", 0.0, "") for j in (1, 2, 2)]
    assert [item.text for item in attention(model.summary())] == [
        "3 fill values in 2 columns; 2 in rna, column rna_2",
        "61 garbage rows in 2 views; 60 in protein",
        "60 missing rows in protein",
    ]
