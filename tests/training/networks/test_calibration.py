"""DealMVC's Eq. 7-14 against plain loops."""

import math
from itertools import product

import pytest
import torch

from viewmend.training.networks.calibration import (
    calibration_loss,
    consistency_loss,
    pseudo_label_graph,
    similarity_graph,
)

ROWS = range(7)


@pytest.mark.parametrize("other", [0, 1], ids=["global", "local"])
def test_pseudo_label_graph(tiny, other):
    graph = pseudo_label_graph(tiny.proba[0], tiny.proba[other], 0.6)
    for i, j in product(ROWS, ROWS):
        agreement = float(tiny.proba[0, i] @ tiny.proba[other, j])
        assert graph[i, j] == pytest.approx(1 if i == j else agreement if agreement >= 0.6 else 0, abs=1e-6)
    assert 7 < graph.count_nonzero() < 49


def test_similarity_graph(tiny):
    graph = similarity_graph(tiny.features[0], tiny.features[1], temperature=0.5)
    for i, j in product(ROWS, ROWS):
        a, b = tiny.features[0, i], tiny.features[1, j]
        assert graph[i, j] == pytest.approx(float(2 * a @ b / (a.norm() * b.norm())), abs=1e-6)


def test_calibration_loss(tiny):
    similarity = similarity_graph(tiny.features[:2], tiny.features[1:])
    graph = pseudo_label_graph(tiny.proba[:2], tiny.proba[1:], 0.6)
    expected = 0
    for b, i, j in product(range(2), ROWS, ROWS):
        softmax = math.exp(similarity[b, i, j]) / sum(map(math.exp, similarity[b, i]))
        expected -= graph[b, i, j] / graph[b, i].sum() * math.log(softmax) / 14
    torch.testing.assert_close(calibration_loss(similarity, graph), expected)


def test_a_sample_of_weight_zero_is_as_good_as_absent(tiny):
    similarity = similarity_graph(tiny.features[0], tiny.features[1])
    graph = pseudo_label_graph(tiny.proba[0], tiny.proba[1], 0.6)
    weight = (torch.arange(7) > 1).float()
    torch.testing.assert_close(
        calibration_loss(similarity, graph, weight, weight),
        calibration_loss(similarity[2:, 2:], graph[2:, 2:]),
    )
    assert calibration_loss(similarity, graph, 0 * weight, 0 * weight) == 0


def test_gradients_reach_the_head_through_the_graph(tiny):
    proba = tiny.logits.requires_grad_().softmax(-1)
    similarity = similarity_graph(tiny.features[0], tiny.features[1])
    calibration_loss(similarity, pseudo_label_graph(proba[0], proba[1], 0.6)).backward()
    assert tiny.logits.grad[:2].abs().sum((1, 2)).min() > 0


def test_consistency_loss(tiny):
    whole = pseudo_label_graph(tiny.proba.mean(0), tiny.proba.mean(0), 0.3)
    local = pseudo_label_graph(tiny.proba[:2], tiny.proba[1:], 0.3)
    gaps = [
        (whole[i, j] - local[b, i, j]) ** 2
        for b, i, j in product(range(2), ROWS, ROWS)
        if tiny.present[b, i] and tiny.present[b + 1, j]
    ]
    loss = consistency_loss(whole, local, tiny.present[:2], tiny.present[1:])
    torch.testing.assert_close(loss, sum(gaps) / len(gaps))
