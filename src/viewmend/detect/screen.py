"""How likely each row is to be sound, from its own look and from the sample's other rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.detect.agreement import Anchors, Predictions
from viewmend.detect.evidence import Evidence, hear
from viewmend.detect.looks import LookGroups
from viewmend.detect.readings import which_reading
from viewmend.prepare.front_end import FrontEnd

_PRIOR_RANGE = (1e-4, 0.99)  # no look is beyond doubt


class Verdict(NamedTuple):
    """Features (V, n, d), and for each row (n, V): soundness on all evidence and on its look alone."""

    features: Tensor
    clean: Tensor
    look: Tensor
    stuck: Tensor

    @property
    def reliability(self) -> Tensor:
        """(n, V) soundness, or 0 for a row that says nothing."""
        return self.clean * says_something(self.features)


@stored("screen", 1, "front_end anchors groups readings shares evidence predictions")
@dataclass
class Screen:
    """A mixture a view. A row's group gives the prior that it is sound; its other rows give the evidence.

    A view's groups are those of its `LookGroups`, then one for each of its repeated readings.

    Attributes:
        readings: For each view, the fingerprints of its repeated readings.
        shares: For each view, the share of sound rows in each group.
    """

    front_end: FrontEnd
    anchors: Anchors
    groups: list[LookGroups]
    readings: list[np.ndarray]
    shares: list[Tensor]
    evidence: Evidence
    predictions: Predictions | None = None

    def judge(self, matrices: list[Matrix], present: Tensor) -> Verdict:
        """`present` (n, V) is 1 where a row exists."""
        features, looks = self.front_end.describe(matrices)
        agreement, density = self.anchors.compare(self.anchors.place(features))
        if self.predictions:
            agreement += self.predictions(features)
        reading = torch.as_tensor(which_reading(matrices, self.readings), device=features.device)
        look = self.prior(self.memberships(looks, density, reading))
        return self.verdict(features, look, agreement, reading, present)

    def memberships(self, looks: Tensor, density: Tensor, reading: Tensor) -> list[Tensor]:
        """For each view, (n, groups) the chance that a row is in each of its groups."""
        result = []
        for view, (groups, known) in enumerate(zip(self.groups, self.readings, strict=True)):
            repeats = reading[:, view, None] == torch.arange(len(known), device=looks.device)
            by_look = groups(looks[view], density[:, view]) * (reading[:, view, None] < 0)
            result.append(torch.cat([by_look, repeats], 1))
        return result

    def prior(self, memberships: list[Tensor]) -> Tensor:
        shares = [member @ share for member, share in zip(memberships, self.shares, strict=True)]
        return torch.stack(shares, 1).clamp(*_PRIOR_RANGE)

    def verdict(
        self, features: Tensor, look: Tensor, agreement: Tensor, reading: Tensor, present: Tensor
    ) -> Verdict:
        """Swapped rows look like any other, so their share comes off every row's prior."""
        prior = (look * (1 - self.evidence.swapped)).logit()
        clean = hear(prior, self.evidence(agreement), says_something(features)).sigmoid()
        stuck = (reading >= 0) & (look < 0.5) & (present > 0)
        return Verdict(features, clean * present, look * present, stuck)


def says_something(features: Tensor) -> Tensor:
    """(n, V) 1 where a row's features are not all zero."""
    return (torch.linalg.vector_norm(features, dim=-1).T > 0).float()
