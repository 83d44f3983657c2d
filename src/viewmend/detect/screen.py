"""How likely each row is to be no garbage, from its own look."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.detect.looks import Looks
from viewmend.detect.mixture import Mixture
from viewmend.detect.readings import fingerprints
from viewmend.prepare import algebra
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.tensors import tensor


class Verdict(NamedTuple):
    """Features (V, n, d), and for each row (n, V): its chance to be no garbage, and whether it is stuck."""

    features: Tensor
    look: Tensor
    stuck: Tensor


@stored("view_screen", 1, "looks mixture shares corners stray stray_share readings reading_shares")
@dataclass
class ViewScreen:
    """One view's groups of rows, and each group's share of sound ones.

    Attributes:
        shares: For each part of the mixture.
        corners: (2, 3) a row that fits no part is a stray if all its looks exceed those of a corner.
        stray: The log density of strays.
        readings: The fingerprints of stuck readings.
    """

    looks: Looks
    mixture: Mixture
    shares: np.ndarray
    corners: np.ndarray
    stray: float
    stray_share: float
    readings: np.ndarray
    reading_shares: np.ndarray

    def judge(self, looks: np.ndarray, prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's chance to be sound and whether it is stuck, from its looks and fingerprint."""
        noisy = np.any([(looks > corner).all(1) for corner in self.corners], axis=0)
        stray = np.where(noisy, self.stray, -np.inf)
        member = softmax(np.vstack([self.mixture.log_densities(looks), stray]), axis=0)
        sound = np.append(self.shares, self.stray_share) @ member
        rows, which = np.nonzero(prints[:, None] == self.readings)
        sound[rows] = self.reading_shares[which]
        return sound, np.isin(prints, self.readings) & (sound < 0.5)


@stored("screen", 1, "front_end views")
@dataclass
class Screen:
    """The front end, and a screen for each view; None for one with too little to judge rows by."""

    front_end: FrontEnd
    views: list[ViewScreen | None]

    def judge(self, matrices: list[Matrix], present: Tensor) -> Verdict:
        """`present` (n, V) is 1 where a row exists."""
        look, stuck = np.ones(present.shape, np.float32), np.zeros(present.shape, np.float32)
        matrices = [algebra.compact(matrix) for matrix in matrices]
        for v, (view, matrix) in enumerate(zip(self.views, matrices, strict=True)):
            if view and len(rows := np.flatnonzero(present[:, v].cpu().numpy())):
                matrix = matrix if len(rows) == len(look) else matrix[rows]
                prints = fingerprints(matrix)
                look[rows, v], stuck[rows, v] = view.judge(view.looks(matrix, prints), prints)
        device = present.device
        features = self.front_end.transform(matrices)
        return Verdict(features, tensor(look, device) * present, tensor(stuck, device) > 0)
