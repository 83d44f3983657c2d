import numpy as np
import torch

from viewmend.cluster.drafts import Judge, Resamples, pieces
from viewmend.cluster.graph import Neighbours
from viewmend.metrics import evaluate


def test_joined_drafts_keep_two_rare_groups_beside_a_long_one():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [800, 15, 15])
    points = rng.normal(size=(830, 6)) * np.where(truth[:, None] == 0, [6, 1, 1, 1, 1, 1], 0.5)
    points = torch.tensor(points + 9 * np.eye(6)[truth] * (truth[:, None] > 0), dtype=torch.float32)
    near = Neighbours.of(points, 3, 0)
    resamples = Resamples(points, near.wide, Judge(near.fine, near.fine), 6, pieces(3), 0)
    drafts = resamples.some().joined(3)
    assert len(drafts) == 2
    assert max(evaluate(truth, labels)["acc"] for labels in drafts) > 0.99
