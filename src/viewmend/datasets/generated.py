"""Generated views with known groups."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from viewmend.data.views import Views
from viewmend.errors import InputError

_BLOCK_ROWS = 16_384


def make_views(
    n_samples: int = 500,
    n_clusters: int = 4,
    widths: Sequence[int] = (32, 16, 8),
    *,
    shares: Sequence[float] | None = None,
    separation: float = 4.0,
    sparse: bool = False,
    terms_per_row: int = 50,
    random_state: int | Generator | None = None,
) -> Views:
    """Generate float32 views of samples that fall into groups; the groups are the `labels`.

    A dense view is a linear image of a few hidden factors plus noise. Half of the factors' variance within
    a group is common to the views and half is the view's own, so every view adds information.

    Args:
        n_samples: The number of rows, which come in random order.
        n_clusters: The number of groups; 1 gives data without groups.
        widths: The number of columns of each view.
        shares: The groups' relative sizes; equal by default.
        separation: How far each group's centre lies from the origin, in standard deviations of a group.
        sparse: Give CSR term counts instead, where each group favours its own terms, more so at a higher
            `separation`.
        terms_per_row: The total count of a sparse row.
        random_state: A seed or a generator.
    """
    sizes = np.ones(n_clusters) if shares is None else np.asarray(shares, float)
    if n_clusters < 1 or sizes.shape != (n_clusters,) or not np.all(sizes > 0):
        raise InputError(f"Expected one positive share for each of {n_clusters} groups, got {shares}.")
    rng = np.random.default_rng(random_state)
    edges = np.rint(n_samples * np.cumsum(sizes) / sizes.sum()).astype(int)
    labels = rng.permutation(np.repeat(np.arange(n_clusters), np.diff(edges, prepend=0)))
    if sparse:
        topical = separation / (separation + 4)
        return Views(
            [_counts(labels, n_clusters, w, terms_per_row, topical, rng) for w in widths], labels=labels
        )
    n_factors = max(8, min(n_clusters, 32))
    centres = rng.normal(size=(n_clusters, n_factors))
    if n_clusters <= n_factors:
        centres = np.linalg.qr(centres.T)[0].T
    centres *= separation / np.linalg.norm(centres, axis=1, keepdims=True)
    common = rng.standard_normal((n_samples, n_factors), np.float32) * np.float32(0.5**0.5)
    common += centres.astype(np.float32)[labels]
    return Views([_measurements(common, width, rng) for width in widths], labels=labels)


def _measurements(common: np.ndarray, width: int, rng: Generator) -> np.ndarray:
    n, n_factors = common.shape
    basis = np.linalg.qr(rng.normal(size=(max(width, n_factors), n_factors)))[0][:width]
    loadings = (basis.T * max(1, width / n_factors) ** 0.5).astype(np.float32)
    view = np.empty((n, width), np.float32)
    for start in range(0, n, _BLOCK_ROWS):
        factors, block = common[start : start + _BLOCK_ROWS], view[start : start + _BLOCK_ROWS]
        rng.standard_normal(dtype=np.float32, out=block)
        block *= 0.5
        block += (factors + 0.5**0.5 * rng.standard_normal(factors.shape, np.float32)) @ loadings
    return view


def _counts(
    labels: np.ndarray, n_clusters: int, width: int, length: int, topical: float, rng: Generator
) -> csr_array:
    """Draw terms with Zipf-like frequencies, from the group's own ranking or from one that all share."""
    shape = (len(labels), length)
    rankings = rng.permuted(np.tile(np.arange(width, dtype=np.int32), (n_clusters + 1, 1)), axis=1)
    ranks = ((width + 1) ** rng.random(shape)).astype(np.int32) - 1
    terms = rankings[np.where(rng.random(shape) < topical, labels[:, None], n_clusters), ranks]
    starts = np.arange(0, terms.size + 1, length, dtype=np.min_scalar_type(-terms.size - 1))
    counts = csr_array((np.ones(terms.size, np.float32), terms.ravel(), starts), shape=(len(labels), width))
    counts.sum_duplicates()
    return counts
