"""Whether a sample's sound-looking rows belong together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viewmend.data.stored import stored
from viewmend.detect.agreement import Anchors, Predictions
from viewmend.detect.evidence import Evidence, hear, pairs

_SHUFFLED = 1024


@stored("conflicts", 1, "anchors evidence predictions")
@dataclass
class Conflicts:
    """Compares each sample's rows with each other, against rows put together at random."""

    anchors: Anchors
    evidence: Evidence
    predictions: Predictions | None

    @classmethod
    def fit(cls, features: Tensor, look: Tensor, seed: int, predictions: Predictions | None = None) -> Self:
        """`features` is (V, n, d), and `look` (n, V) the probability that a row is no garbage."""
        look = look * features.any(2).T
        trusted = (look >= 0.5).float()
        order = np.random.default_rng(seed).permutation(len(look))  # files are often sorted by class
        anchors = Anchors.fit(features[:, order], trusted[order])
        points = anchors.place(features)
        generator = torch.Generator(features.device).manual_seed(seed)
        drawn = torch.multinomial(trusted.T + 1e-9, _SHUFFLED, replacement=True, generator=generator)
        at_random = drawn[..., None].expand(-1, -1, features.shape[2])
        matched = anchors.compare(points)[0]
        shuffled = anchors.compare(points.gather(1, at_random), anchors.find(points)[drawn])[0]
        if predictions:
            matched += predictions(features)
            shuffled += predictions(features.gather(1, at_random))
        return cls(anchors, Evidence.fit(matched, pairs(look.square()), shuffled), predictions)

    def clean_proba(self, features: Tensor, look: Tensor) -> Tensor:
        """(n, V) the probability that each row is sound, on all evidence; 0 where `look` is."""
        agreement = self.anchors.compare(self.anchors.place(features))[0]
        if self.predictions:
            agreement += self.predictions(features)
        prior = (look * (1 - self.evidence.swapped)).logit(1e-4)
        return hear(prior, self.evidence(agreement), features.any(2).T.float()).sigmoid() * (look > 0)
