"""AIRMVC's Eq. 7-11 against plain loops."""

import math
from itertools import permutations, product

import pytest
import torch

from viewmend.training.networks.calibration import similarity_graph
from viewmend.training.networks.rectification import (
    MAX_SIMILARITY,
    gated_contrast_loss,
    rectification_loss,
    rectify,
)


def test_rectification(tiny):
    clean, y = torch.rand(3, 7, generator=tiny.generator), tiny.proba
    target, losses = rectify(y, clean, trusted=1), []
    for v, i in product([0, 2], range(7)):
        mixed = clean[v, i] * y[v, i] + (1 - clean[v, i]) * y[1, i]
        torch.testing.assert_close(target[v, i], mixed)
        if tiny.present[v, i] and tiny.present[1, i]:
            losses.append(-mixed @ y[v, i].log())
    loss = rectification_loss(tiny.logits, target, tiny.present, trusted=1)
    torch.testing.assert_close(loss, sum(losses) / len(losses))


def test_gated_contrast(tiny):
    def log_gap(m, i, n, j):
        return math.log(1 - min(float(tiny.unit[m, i] @ tiny.unit[n, j]), MAX_SIMILARITY))

    terms = [
        float(tiny.proba[m, i] @ tiny.proba[n, j] >= 0.6) * (log_gap(m, i, n, j) + log_gap(m, j, n, i))
        for (m, n), i, j in product(permutations(range(3), 2), range(7), range(7))
    ]
    left, right, everyone = [0, 0, 1], [1, 2, 2], torch.ones(3, 7)
    similarity = similarity_graph(tiny.features[left], tiny.features[right])
    loss = gated_contrast_loss(similarity, tiny.proba[left] @ tiny.proba[right].mT, 0.6, everyone, everyone)
    assert 0 < terms.count(0) < len(terms)
    assert loss == pytest.approx(sum(terms) / len(terms), abs=1e-6)


def test_contrast_is_bounded_and_leaves_missing_rows_alone(tiny):
    ones = torch.ones(1, 7, 7)
    left, right = tiny.present[:1], tiny.present[1:2]
    assert gated_contrast_loss(ones, ones, 0.8, left, right) >= 2 * math.log(1 - MAX_SIMILARITY)
    similarity = (ones / 2).requires_grad_()
    gated_contrast_loss(similarity, ones, 0.8, left, right).backward()
    assert torch.equal(similarity.grad[0] < 0, left.T * right > 0)
