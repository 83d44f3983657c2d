import json

import numpy as np
import pytest
from known_fit import KnownFit

from viewmend.cluster.support import FIRMNESS, Support
from viewmend.report import summarize
from viewmend.report.wording import percent, short_names


@pytest.fixture(scope="module")
def summary():
    return KnownFit().fit().summary()


def test_the_sentences_say_what_was_found(summary):
    assert summary.sentences() == [
        "300 samples in 3 views fall into 3 clusters of 100 samples. "
        "The number was chosen from the data; next best: 4 and 2.",
        "60 samples (20%) have a bad row. Bad rows make up 25% of protein.",
        "Missing rows, which do not count as bad: 20% of protein.",
        "The view that weighs most in the clustering is rna (50%).",
        "Against the given labels, which the fit never saw: ACC 1.000, NMI 1.000, ARI 1.000.",
    ]


def test_missing_rows_are_counted_apart_from_bad_ones(summary):
    protein = summary.to_dict()["views"][1]
    assert [protein[key] for key in ("bad", "missing", "bad_share", "missing_share")] == [60, 60, 0.25, 0.2]
    assert summary.issue_counts == {"missing": 60, "garbage": 60}
    assert set(summary.worst_issues["issue"]) == {"garbage"}


def test_agreement_leaves_out_bad_and_missing_rows(summary):
    assert summary.agreement.loc["rna"].tolist() == [1, 1, 0.75, 1]
    assert summary.agreement.loc["image", "final"] == 0.75


def test_matching_classes_and_clusters_lie_on_the_diagonal(summary):
    assert summary.confusion.index.tolist() == ["class X2", "class Y1", "class Z0"]
    assert summary.confusion.columns.tolist() == [2, 1, 0]
    np.testing.assert_array_equal(summary.confusion, 100 * np.eye(3))


def test_unknown_classes_unclustered_samples_and_empty_clusters_give_strict_json():
    model = KnownFit().fit()
    views = model.views()
    views.labels = np.where(np.arange(300) < 30, np.nan, model.labels_)
    model.labels_[:5], model.missing_[:5], model.clean_proba_[:5] = -1, True, 0
    model.n_clusters_, model.k_scores_[9] = 4, -np.inf
    saved = json.loads(json.dumps(model.summary(views).to_dict(), allow_nan=False))
    assert saved["n_unclustered"] == 5
    assert "5 samples got no cluster" in " ".join(saved["summary"])
    assert "Another 1 stayed empty" in saved["summary"][0]
    assert saved["clusters"][3] == {
        "cluster": 3,
        "size": 0,
        "share": 0,
        "confidence": None,
        "stability": None,
    }
    assert saved["confusion"]["rows"] == ["0", "1", "2"]
    assert np.sum(saved["confusion"]["values"]) == 270
    assert saved["scores"]["acc"] == 1


def test_one_cluster_means_no_groups_only_if_more_were_tried():
    model = KnownFit(k=1).fit()
    assert model.summary().sentences()[0] == "No groups found among 300 samples in 3 views."
    model.k_scores_ = {}
    assert model.summary().sentences()[0] == "All 300 samples in 3 views form one cluster."


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-6, 0.012, 0.5, 0.996, 0.99999, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "1.2%", "50%", "99.6%", ">99.9%", "100%"]


def test_a_view_that_is_mostly_bad_is_told_of_first():
    model = KnownFit().fit()
    model.clean_proba_[:150, 2] = 0.1
    assert model.summary().sentences()[0].startswith("300 samples")
    model.clean_proba_[:180, 2] = 0.1
    assert model.summary().sentences()[0].startswith("Most rows of image (60%) were flagged as bad.")
    assert model.summary().to_dict()["mostly_bad_views"] == ["image"]


def test_bad_cells_mix_ups_and_loose_ties_are_told():
    model = KnownFit().fit()
    cells = [("rna", "fill"), ("rna", "fill"), ("image", "sign")]
    model.cell_issues = [("s1", view, f"{view}_1", kind, 0.1, "") for view, kind in cells]
    issues = model.find_issues(model.views())
    issues.loc[issues["sample"] == "s1", "belongs_to"] = "s2"
    issues.attrs["notes"] = ["Too loosely tied."]
    summary = summarize(model, model.views(), issues)
    assert summary.sentences()[2:5] == [
        "3 cells are bad, 2 of them in rna: 2 fill values and 1 wrong sign.",
        "1 sample holds another sample's row; the issues name its owner under belongs_to.",
        "Too loosely tied.",
    ]
    assert summary.views["bad_cells"].tolist() == [2, 0, 1]
    assert summary.worst_cells["issue"].tolist() == ["fill", "sign"]


def test_levels_firmness_and_other_groupings_are_told():
    model = KnownFit().fit()
    model.levels_ = np.c_[model.labels_ % 2, model.labels_, np.arange(300) % 7]
    model.support_ = Support(np.float32([1, 0.5, 0.75]), "close call", [2])
    saved = json.loads(json.dumps(model.summary().to_dict()))
    assert saved["summary"][1].startswith(
        f"{FIRMNESS['close call']} Other levels have 2 and 7 clusters. The samples group differently in image"
    )
    assert [cluster["stability"] for cluster in saved["clusters"]] == [1, 0.5, 0.75]


@pytest.mark.parametrize(
    "form", ["{}_and_a_long_common_ending_here", "a_long_common_start_{}_and_a_long_ending"]
)
def test_long_names_are_shortened_and_still_told_apart(form):
    names = [form.format(part) for part in ("tumour_core_1", "tumour_core_2", "margin", "tumour_core_11")]
    short = short_names(names)
    assert len(set(short)) == len(names)
    assert all(len(cut) < len(name) for cut, name in zip(short, names, strict=True))
