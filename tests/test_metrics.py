import numpy as np
import pytest

from viewmend import InputError
from viewmend.metrics import evaluate, evaluate_detection


def test_renamed_clusters_score_one():
    assert evaluate(list("aabbcc"), [2, 2, 0, 0, 1, 1]) == pytest.approx(
        {"acc": 1, "nmi": 1, "ari": 1, "purity": 1}
    )


def test_a_split_class_costs_accuracy_but_not_purity():
    scores = evaluate([0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 2, 2])
    assert (scores["acc"], scores["purity"]) == pytest.approx((4 / 6, 1))


def test_unknown_classes_are_left_out():
    assert evaluate(np.array(["a", None, "b", np.nan], object), [0, 0, 1, 1])["acc"] == 1


def test_samples_without_a_cluster_are_mistakes():
    scores = evaluate([0, 0, 1, 1], [0, 0, -1, -1])
    assert scores["acc"] == scores["purity"] == 0.5


@pytest.mark.parametrize(("truth", "labels"), [([0, 1], [0]), ([np.nan], [0]), ([], [])])
def test_nothing_to_compare_is_refused(truth, labels):
    with pytest.raises(InputError):
        evaluate(truth, labels)


def test_detection_is_scored_a_view_at_a_time_without_missing_rows():
    corrupted = np.array([[0, 1], [0, 0], [0, 0], [0, 0]], bool)
    missing = np.array([[0, 0], [0, 0], [0, 0], [0, 1]], bool)
    proba = np.array([[0.1, 0.6], [0.9, 0.7], [0.9, 0.8], [0.9, 0.0]])
    assert evaluate_detection(corrupted, proba, missing) == pytest.approx({"auroc": 1, "false_alarms": 1 / 6})
    assert np.isnan(evaluate_detection(np.zeros((4, 2)), proba)["auroc"])
