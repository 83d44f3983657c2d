import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from viewmend.cluster.discriminant import discriminant
from viewmend.training.networks.reliable import (
    TEMPERATURE,
    contrast_loss,
    pool,
    reliable_calibration_loss,
    voices,
)

LOSSES = [contrast_loss, lambda shared, weight: reliable_calibration_loss(shared, weight, torch.eye(7))]


@pytest.fixture
def reliability(tiny):
    return tiny.present * (0.1 + 0.9 * torch.rand(3, 7, generator=tiny.generator))


def direction(vector):
    return vector / np.linalg.norm(vector)


def test_contrast_matches_a_plain_loop(tiny, reliability):
    z, r, losses, weights = tiny.unit.numpy(), reliability.numpy(), [], []
    for v in range(3):
        rest = [u for u in range(3) if u != v]
        others = [direction(sum(r[u, j] * z[u, j] for u in rest)) for j in range(7)]
        support = [min(sum(r[u, j] for u in rest), 1) for j in range(7)]
        for i in range(7):
            odds = [support[j] * np.exp(z[v, i] @ others[j] / TEMPERATURE) for j in range(7)]
            losses.append(-np.log(odds[i] / sum(odds)))
            weights.append(r[v, i] * support[i])
    assert_allclose(contrast_loss(tiny.unit, reliability), np.average(losses, weights=weights), rtol=1e-4)


def test_calibration_matches_a_plain_loop(tiny, reliability):
    z, r, losses, weights = tiny.unit.numpy(), reliability.numpy(), [], []
    labels = torch.tensor([0, 0, 1, 1, 1, 2, 3])
    graph = (labels[:, None] == labels).float()
    fused = [direction(sum(r[v, j] * z[v, j] for v in range(3))) for j in range(7)]
    for v, i in np.ndindex(3, 7):
        odds = np.array([r[:, j].max() * np.exp(z[v, i] @ fused[j] / TEMPERATURE) for j in range(7)])
        positives = graph[i].numpy() * r.max(0)
        losses.append(np.average(-np.log(odds / odds.sum()), weights=positives))
        weights.append(r[v, i] * min(positives.sum(), 1))
    loss = reliable_calibration_loss(tiny.unit, reliability, graph)
    assert_allclose(loss, np.average(losses, weights=weights), rtol=1e-4)


@pytest.mark.parametrize("loss", LOSSES, ids=["contrast", "calibration"])
def test_unreliable_rows_get_no_gradient(tiny, reliability, loss):
    reliability[:, 5] = 0
    shared = tiny.unit.requires_grad_()
    loss(shared, reliability).backward()
    assert shared.grad.isfinite().all()
    assert torch.equal(shared.grad.any(2), reliability > 0)
    assert loss(shared, torch.zeros(3, 7)) == 0


def test_pool_matches_a_plain_loop(tiny, reliability):
    expected = [
        sum(reliability[v, i] * tiny.logits[v, i] for v in range(3)) / reliability[:, i].sum().sqrt()
        for i in range(7)
    ]
    assert_allclose(pool(tiny.logits, reliability), torch.stack(expected), atol=1e-5)
    assert not pool(tiny.logits, torch.zeros(3, 7)).any()


def test_a_samples_loudest_row_counts_in_full():
    found = voices(torch.tensor([[1, 0.01, 0], [1, 0, 0]]), torch.tensor([0.2, 0.8]))
    assert_allclose(found, [[0.25, 1, 0], [1, 0, 0]], atol=1e-6)


def test_the_discriminant_is_that_of_the_reliable_rows():
    features, labels = torch.randn(1, 30, 3, generator=torch.Generator().manual_seed(0)), torch.arange(30) % 2
    slope, intercept = discriminant(features, (torch.arange(30) < 20).float()[None], torch.eye(2)[labels])
    means = [features[0, label:20:2].mean(0) for label in (0, 1)]
    within = sum(torch.outer(*[features[0, i] - means[i % 2]] * 2) for i in range(20)) / 20
    inverse = torch.linalg.inv(within + (0.3 * within.trace() / 3 + 1e-4) * torch.eye(3))
    for label, mean in enumerate(means):
        assert slope[0, :, label].tolist() == pytest.approx((inverse @ mean).tolist(), abs=1e-4)
        assert intercept[0, 0, label].item() == pytest.approx(-0.5 * float(mean @ inverse @ mean), abs=1e-4)
