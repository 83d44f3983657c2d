from types import SimpleNamespace

import pytest
import torch


@pytest.fixture
def tiny():
    """3 views of 7 samples in 3 clusters; samples 1, 2 and 4 each lack one view."""
    generator = torch.Generator().manual_seed(0)
    logits = 4 * torch.randn(3, 7, 3, generator=generator)
    present = torch.ones(3, 7)
    present[0, 1] = present[1, 2] = present[2, 4] = 0
    features = torch.randn(3, 7, 4, generator=generator)
    return SimpleNamespace(
        generator=generator,
        features=features,
        unit=torch.nn.functional.normalize(features, dim=-1),
        logits=logits,
        proba=logits.softmax(-1),
        present=present,
    )
