"""Cut a view's rows into groups that look alike. The groups are proposals; tests decide on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from viewmend.data.stored import stored
from viewmend.detect import settings

_STEPS = 30
_FLOOR = np.diag([0.03, 0.05, 0.05]) ** 2  # added to each covariance, so that equal rows make no point mass


@stored("look_mixture", 1, "means covariances weights")
@dataclass
class Mixture:
    """Gaussians over the looks. The first is held at the null, where rows of shuffled cells lie."""

    means: np.ndarray
    covariances: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, looks: np.ndarray, null: np.ndarray, doubted: np.ndarray) -> Self:
        """EM on (n, 3) looks, from a start that needs no seed. The `doubted` rows start a part."""
        looks = looks.astype(np.float64)
        member = _far_apart(looks, int(np.clip(len(looks) // 30, 1, settings.GROUPS)))
        member = np.vstack([np.full(len(looks), 0.1), member * ~doubted, doubted])
        products = (looks[:, :, None] * looks[:, None]).reshape(len(looks), -1)
        held = null.mean(0), np.cov(null.T, ddof=0) + _FLOOR
        for _ in range(_STEPS):
            sizes = member.sum(1) + 1e-9
            means = member @ looks / sizes[:, None]
            covariances = (member @ products / sizes[:, None]).reshape(-1, 3, 3) - means[:, :, None] * means[
                :, None
            ]
            covariances += _FLOOR
            means[0], covariances[0] = held
            mixture = cls(means, covariances, sizes / sizes.sum())
            member = softmax(mixture.log_densities(looks), axis=0)
        kept = (sizes > settings.FEWEST_ROWS - 0.5) | np.isin(np.arange(len(sizes)), [0, sizes.argmax()])
        return cls(means[kept], covariances[kept], mixture.weights[kept])

    def modes(self) -> np.ndarray:
        """(parts,) a number for each set of parts that no valley in the density separates."""
        steps = np.linspace(0, 1, 11)[:, None]
        paths = self.means[:, None, None] * (1 - steps) + self.means[None, :, None] * steps
        heights = logsumexp(self.log_densities(paths.reshape(-1, 3)), axis=0).reshape(paths.shape[:3])
        dips = heights.min(2) - heights[..., [0, -1]].min(2)
        return connected_components(dips > np.log(settings.LESS), directed=False)[1]

    def at_null(self) -> np.ndarray:
        """(parts,) bool: the null's part, and those centred among its rows."""
        gaps = self.means - self.means[0]
        return np.einsum("gi,ij,gj->g", gaps, np.linalg.inv(self.covariances[0]), gaps) < 3

    def beyond_null(self) -> np.ndarray:
        """(parts,) bool: clearly wider than the null, or wider and, but for an offset, as incoherent."""
        spread, _, fine = (self.means - self.means[0]).T
        incoherent = fine > -np.sqrt(settings.DEVIATIONS * self.covariances[0, 2, 2])
        return spread > np.where(incoherent & ~self.at_null(), 0, np.log(settings.WIDER))

    def log_densities(self, looks: np.ndarray) -> np.ndarray:
        """(parts, n) each part's weighted density at the looks."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariances))
        offsets = (whitening.reshape(-1, 3) @ looks.T).reshape(len(whitening), 3, -1)
        offsets -= whitening @ self.means[..., None]
        distances = np.einsum("gin,gin->gn", offsets, offsets)
        heights = np.log(self.weights) - 0.5 * np.linalg.slogdet(2 * np.pi * self.covariances)[1]
        return heights[:, None] - 0.5 * distances


def _far_apart(looks: np.ndarray, count: int) -> np.ndarray:
    """(count, n) one-hot: the rows around the median, then around each row farthest from all so far."""
    looks = looks / (looks.std(0) + 1e-6)
    distances = [np.square(looks - np.median(looks, axis=0)).sum(1)]
    for _ in range(count - 1):
        distances.append(np.square(looks - looks[np.min(distances, axis=0).argmax()]).sum(1))
    return (np.argmin(distances, axis=0) == np.arange(count)[:, None]).astype(np.float64)
