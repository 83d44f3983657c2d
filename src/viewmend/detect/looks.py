"""Evidence within a view: groups of rows that look alike."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.reducer import SEEN

MIN_GROUP = 8
_GROUPS = 8
_OVERLAP = 0.15  # the cosine between two groups' memberships
_ROWS = 1500
_STRANGE = -21.0  # log density of the group that takes rows unlike all others


@stored("look_groups", 1, "means whitening offsets")
@dataclass
class LookGroups:
    """A Gaussian mixture over a view's looks, plus a last group for rows that fit none of its parts."""

    means: Tensor
    whitening: Tensor
    offsets: Tensor

    @classmethod
    def fit(cls, looks: Tensor, density: Tensor, seed: int) -> Self:
        """`looks` (n, N_LOOKS) come from the front end, and `density` (n,) from the anchors."""
        values = _traits(looks, density)[algebra.spaced(len(looks), _ROWS)].double().cpu().numpy()
        values = values if len(values) > 1 else np.zeros((2, values.shape[1]))
        mixture = _started(values, seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(values)
        kept = mixture.weights_ * len(values) >= min(MIN_GROUP, mixture.weights_.max() * len(values))
        whitening = mixture.precisions_cholesky_[kept]
        offsets = np.log(mixture.weights_[kept]) + np.log(np.diagonal(whitening, 0, 1, 2)).sum(1)
        offsets -= 0.5 * values.shape[1] * np.log(2 * np.pi)
        return cls(*(algebra.tensor(x, looks.device) for x in (mixture.means_[kept], whitening, offsets)))

    def __call__(self, looks: Tensor, density: Tensor) -> Tensor:
        """(n, groups + 1) memberships. A row that lacks many cells is excused for looking strange."""
        distances = ((_traits(looks, density) - self.means[:, None]) @ self.whitening).square().sum(2).T
        strange = torch.where(looks[:, SEEN] > -0.2, _STRANGE, -1e30)[:, None]
        return torch.cat([self.offsets - 0.5 * distances, strange], 1).softmax(1)


def _started(values: np.ndarray, seed: int) -> GaussianMixture:
    """A mixture whose parts start on spread-out rows, plus one on the most surprising and lonely rows.

    Without that one, a wide part would swallow a few bad rows together with the view's fringe.
    """
    count = int(np.clip(len(values) // 30, 1, _GROUPS))
    means = kmeans_plusplus(values, count, random_state=seed)[0]
    *_, surprise, _, density = values.T
    if count > 1:
        means = np.vstack([means, values[np.argsort(surprise - density)[-MIN_GROUP:]].mean(0)])
    return GaussianMixture(
        len(means), means_init=means,
        reg_covar=5e-3, tol=5e-3, max_iter=30, init_params="random_from_data", random_state=seed,
    )  # fmt: skip


def families(member: Tensor) -> np.ndarray:
    """(groups,) a number for each chain of overlapping groups: a mixture cuts even one cloud into parts."""
    parts = normalize(member, dim=0)
    return connected_components((parts.T @ parts > _OVERLAP).cpu().numpy(), directed=False)[1]


def _traits(looks: Tensor, density: Tensor) -> Tensor:
    return torch.cat([looks[:, SEEN + 1 :], density[:, None]], 1)
