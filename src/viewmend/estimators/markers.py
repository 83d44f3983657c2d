"""The features that set each cluster apart from the others."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr
from scipy.stats import false_discovery_control

from viewmend.data.codings import NUMBER, Coding, as_word, decode
from viewmend.data.matrix import Matrix, row_slices, take_rows, to_dense
from viewmend.data.recognition import COMMON_LEVELS
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.prepare import algebra
from viewmend.prepare.kinds import KINDS, recognise

_COLUMNS = [
    "cluster", "view", "feature", "effect", "mean_in_cluster", "mean_elsewhere",
    "log2_fold_change", "share_in_cluster", "share_elsewhere", "p_adjusted",
]  # fmt: skip
_COUNTS = ("sequencing_counts", "sparse_counts", "peaks")  # the kinds whose rows differ in depth
_PSEUDO_COUNT = 1e-9  # keeps the fold change of a feature that one side lacks finite
_BYTES = 2**27  # of the samples that are measured
_MIN_ROWS = 50  # of each cluster, however wide the views are
_FALSE_MARKER_RATE = 0.05  # chance that a view of pure noise gives a cluster any marker
_VARIANCE_FLOOR = 0.01  # share of a feature's variance; keeps the effect of a perfect marker finite


def find_markers(
    views: Views,
    labels: np.ndarray,
    trusted: np.ndarray,
    top: int = 10,
    types: Sequence[Mapping[int, str]] = (),
    kinds: Sequence[str] = (),
) -> pd.DataFrame:
    """List each cluster's most distinctive features in each view, from trusted rows only.

    Large views are measured on a bounded sample that keeps small clusters. A feature whose difference
    could be chance is left out, so a cluster may have fewer than `top` markers in a view, or none.

    Args:
        views: the data, in its own units.
        labels: (n,) cluster of each sample; -1 for none.
        trusted: (n, V) bool, the rows to use.
        top: the most markers for one cluster in one view.
        types: for each view, the declared types of its columns, which add categories held as numbers.
        kinds: each view's kind. Counts are scaled to the median depth and logged (log1p) first, and their
            markers are the features that a cluster has more of.

    Returns:
        A row a marker, by cluster, view and strength: `cluster`, `view`, `feature` (the column's name,
        or "column 7" by its position from 0), `effect` (the difference of the means in pooled standard
        deviations, negative where the cluster is lower), `mean_in_cluster`, `mean_elsewhere`,
        `log2_fold_change` (NaN for a feature with negative values), `share_in_cluster` and `share_elsewhere`
        (of samples in which it is not zero) and `p_adjusted` (Welch's t-test, by Benjamini and Hochberg).
        Each level of a category is a feature, as "colour = red", whose means are shares. Dates are in days
        since 1970. A pretrained encoder's features mean nothing to a reader, and give no markers.
    """
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    size = next(row_slices(views.matrices, _BYTES)).stop
    records = []
    for v, ((name, matrix), sound) in enumerate(zip(views.items(), trusted.T, strict=True)):
        rows = sample_clusters(np.where(sound, labels, -1), size, _MIN_ROWS)
        block, columns = take_rows(matrix, rows), views.columns[v]
        if v in views.encoded and isinstance(block, np.ndarray):
            continue
        features = columns or [f"column {j}" for j in range(block.shape[1])]
        categories: dict[int, Coding | None] = {
            j: None for j, kind in (types[v] if types else {}).items() if kind == "category"
        }
        categories |= {j: coding for j, coding in views.codings[v].items() if coding.has_levels}
        if categories:
            block, features = _with_levels(to_dense(block), features, categories)
        counts = bool(kinds) and not categories and v not in views.encoded and _are_counts(block, kinds[v])
        block = _normalised(block) if counts else block
        for cluster, column, numbers in _view_markers(block, labels[rows], top, counts):
            records.append((cluster, name, features[column], *numbers))
    return pd.DataFrame(records, columns=_COLUMNS).sort_values("cluster", kind="stable", ignore_index=True)


def _are_counts(block: Matrix, kind: str) -> bool:
    """A method with a scaling of its own names no kind."""
    if kind not in KINDS and block.shape[0]:
        kind = recognise(block, {})
    return kind in _COUNTS and not (algebra.entries(block) < 0).any()


def _normalised(counts: Matrix) -> Matrix:
    """log1p of the counts at the median depth."""
    counts = algebra.compact(counts)
    depth = algebra.row_sizes(counts)
    factors = np.median(depth[depth > 0] if depth.any() else 1) / np.where(depth > 0, depth, 1)
    return algebra.entrywise(algebra.scale_rows(counts, factors), np.log1p)


def _with_levels(
    block: np.ndarray, names: list[str], categories: dict[int, Coding | None]
) -> tuple[np.ndarray, list[str]]:
    """The block with a 0/1 column for each of a category's commonest levels in the place of its codes."""
    parts, features = [], []
    for j, (name, values) in enumerate(zip(names, block.T, strict=True)):
        if j not in categories:
            parts.append(values[:, None])
            features.append(name)
            continue
        codes = pd.Series(values).value_counts().index[:COMMON_LEVELS].to_numpy(float)
        words = decode(codes, categories[j] or NUMBER)
        known = pd.notna(words)
        parts.append(np.where(np.isnan(values)[:, None], np.nan, values[:, None] == codes[known]))
        features += [f"{name} = {as_word(word)}" for word in words[known]]
    return np.hstack(parts), features


def sample_clusters(labels: np.ndarray, size: int, floor: int) -> np.ndarray:
    """Sorted positions of about `size` random samples, and more so that each cluster has about `floor`.

    Samples labelled -1 are never picked. The same labels give the same sample.
    """
    counts = np.bincount(labels + 1)
    rate = np.maximum(size / max(counts[1:].sum(), 1), floor / np.maximum(counts, 1))
    rate[0] = 0
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < rate[labels + 1])


def _view_markers(
    matrix: Matrix, labels: np.ndarray, top: int, logged: bool
) -> Iterator[tuple[int, int, list[float]]]:
    """The cluster, the column and the table's numbers for each marker of one view."""
    members = {int(cluster): np.flatnonzero(labels == cluster) for cluster in np.unique(labels)}
    if len(members) < 2 or not matrix.shape[1]:
        return
    width = matrix.shape[1]
    # Measuring from a value of the column itself keeps the variance exact under a large offset.
    origin = np.fmin.reduce(matrix).astype(float) if isinstance(matrix, np.ndarray) else np.zeros(width)
    total = sum((_moments(matrix[rows], origin) for rows in members.values()), np.zeros((5, width)))
    _, variance = _mean_and_variance(total)
    critical = -ndtri(_FALSE_MARKER_RATE / (2 * width))
    for cluster, rows in members.items():
        inside = _moments(matrix[rows], origin)
        outside = total - inside
        (mean_in, var_in), (mean_out, var_out) = _mean_and_variance(inside), _mean_and_variance(outside)
        gap = mean_in - mean_out
        beyond_chance = gap**2 * inside[0] * outside[0] > critical**2 * variance * total[0]
        found = np.flatnonzero(beyond_chance & (variance > 0) & ((gap > 0) | (not logged)))
        means = np.stack([mean_in, mean_out]) + origin
        levels = np.maximum(np.expm1(means) if logged else means, 0) + _PSEUDO_COUNT
        fold = np.where(total[4] == 0, np.log2(levels[0] / levels[1]), np.nan)
        shares = [side[3] / np.maximum(side[0], 1) for side in (inside, outside)]
        p = false_discovery_control(
            _welch_p(gap, np.stack([var_in, var_out]), np.stack([inside[0], outside[0]]))
        )
        effect = gap[found] / np.sqrt(np.maximum((var_in + var_out) / 2, _VARIANCE_FLOOR * variance)[found])
        for best in np.argsort(-np.abs(effect), kind="stable")[:top]:
            j = found[best]
            yield cluster, int(j), [effect[best], *means[:, j], fold[j], shares[0][j], shares[1][j], p[j]]


def _welch_p(gap: np.ndarray, variances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Two-sided, from both sides' plain variances and counts (2, d)."""
    freedoms = np.maximum(counts - 1, 1)
    errors = variances / freedoms + np.finfo(np.float32).tiny
    freedom = 1 / np.sum(np.square(errors / errors.sum(0)) / freedoms, axis=0)
    return np.where(counts.min(0) > 1, 2 * stdtr(freedom, -np.abs(gap) / np.sqrt(errors.sum(0))), 1)


def _moments(block: Matrix, origin: np.ndarray) -> np.ndarray:
    """(5, d): each column's known cells, their sum and squares about `origin`, non-zeros and negatives."""
    n, width = block.shape
    negative = algebra.entrywise(block, lambda x: (x < 0).astype(np.int8))
    signs = algebra.column_counts(block), algebra.column_counts(negative)
    if isinstance(block, np.ndarray):
        values = block - origin
        values[unknown := np.isnan(values)] = 0
        return np.stack(
            [n - unknown.sum(axis=0), values.sum(axis=0), np.einsum("ij,ij->j", values, values), *signs]
        )
    values = np.nan_to_num(block.data.astype(float))
    gaps, sums, squares = (
        np.bincount(block.indices, weights, width) for weights in (np.isnan(block.data), values, values**2)
    )
    return np.stack([n - gaps, sums, squares, *signs])


def _mean_and_variance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, mean_square = moments[1:3] / np.maximum(moments[0], 1)
    return mean, np.maximum(mean_square - mean**2, 0)
