import numpy as np
from numpy.testing import assert_allclose

from viewmend.cluster.consensus import consensus, stability
from viewmend.cluster.drafts import Drafts
from viewmend.metrics import evaluate

TRUTH = np.arange(90) % 3


def drafts():
    """Each has its own numbering and its own ten mistakes."""
    rng, labels = np.random.default_rng(0), np.tile(TRUTH, (7, 1))
    for index, draft in enumerate(labels):
        draft[10 * index : 10 * index + 10] += 1
        draft[:] = rng.permutation(3)[draft % 3]
    return labels


def test_the_drafts_outvote_each_others_mistakes_and_one_lucky_draft():
    labels = np.vstack([drafts(), np.arange(90) // 30])
    assert evaluate(TRUTH, consensus(Drafts(labels, np.r_[np.ones(7), 2]), 3))["acc"] == 1


def test_stability_matches_a_plain_loop():
    def jaccard(one, other):
        return np.sum(one & other) / np.sum(one | other)

    expected = [
        np.mean([max(jaccard(c == TRUTH, draft == j) for j in range(3)) for draft in drafts()])
        for c in range(3)
    ]
    assert_allclose(stability(drafts(), TRUTH, 3), expected)
