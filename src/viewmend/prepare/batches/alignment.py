"""Find which samples of different batches are of one type, by shifting each batch in a space of features.

NaN in the features stands for a missing view.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from viewmend.data.stored import stored
from viewmend.prepare.algebra import TINY, column_moments, spaced

GROUPS = 20  # more than most data has types, so that a type of one batch alone gets a group of its own
GROUP_SIZE = 20  # the fewest samples a group, on average
_POINTS = 600  # of a batch, and of the reference, that are matched
_NEIGHBOUR_SHARE = 0.05  # of the other side, among which a match must be mutual
_MATCHING_ROUNDS = 8
_GROUPING_ROUNDS = 15
_ALIKE = 0.5  # the RV coefficient from which two batches vary in the same way
_CLOSER = np.log(1.5)  # in squared distance: what a batch that varies otherwise must gain by a long shift
_PEERS = 2.0  # times the usual shift of such batches: what any batch may be shifted by
_RIDGE = 1.0  # samples' worth of belief that a batch has no effect


class Match(NamedTuple):
    """A batch's shift from a reference, and whether the two vary alike, which bears the shift out."""

    shift: np.ndarray
    alike: bool


@stored("batch_atlas", 1, "reference centres reach longest_shift")
@dataclass
class Atlas:
    """The aligned samples, onto which a new batch is mapped.

    Attributes:
        reference: Some samples' aligned features.
        centres, reach: Each group's centre, and the distance from it that few of its members exceed.
        longest_shift: A batch that varies unlike the reference, and lies further off, holds other types.
    """

    reference: np.ndarray
    centres: np.ndarray
    reach: np.ndarray
    longest_shift: float

    @classmethod
    def fit(cls, features: np.ndarray, batch: np.ndarray, seed: int) -> tuple[Self, np.ndarray]:
        """The atlas, and each sample's group. `batch` counts from 0, without holes."""
        shifts, apart, longest = _merged(features, batch)
        count = int(np.clip(len(batch) // GROUP_SIZE, 1, GROUPS))
        # A batch that matches no other shares no group, so that nothing is taken for its effect.
        groups, aligned = np.zeros(len(batch), np.intp), features - shifts[batch]
        for rows in (~apart[batch], *(batch == b for b in np.flatnonzero(apart))):
            own = np.unique(batch[rows], return_inverse=True)[1]
            k = max(1, round(count * rows.mean()))
            found, aligned[rows] = _grouped(aligned[rows], own, k, seed)
            groups[rows] = found + (groups.max() + 1)
        groups = np.unique(groups, return_inverse=True)[1]
        centres = np.nan_to_num(means_by(aligned, groups))
        distance = _distances(aligned, centres)[np.arange(len(groups)), groups]
        reach = np.array([np.quantile(distance[groups == g], 0.95) for g in range(len(centres))])
        reference = aligned[spaced(len(aligned), _POINTS)].astype(np.float32)
        return cls(reference, centres, np.maximum(reach, np.median(reach)), longest), groups

    def place(self, features: np.ndarray) -> np.ndarray:
        """The group of each sample of one new batch; -1 for a sample that fits none."""
        match = match_batch(features, self.reference)
        if not match.alike and np.linalg.norm(match.shift) > self.longest_shift:
            return np.full(len(features), -1)
        aligned = features - match.shift
        for _ in range(_MATCHING_ROUNDS):
            distances = _distances(aligned, self.centres)
            groups = distances.argmin(1)
            beyond = distances.min(1) / np.maximum(self.reach[groups], TINY)
            fits = beyond <= max(1, np.quantile(beyond, 0.25))
            aligned = aligned - column_moments((aligned - self.centres[groups])[fits])[0]
        return np.where(fits, groups, -1)


def indicator(codes: np.ndarray, count: int = 0) -> sparse.csr_array:
    """(count, n) with a 1 where a sample has that code."""
    n = len(codes)
    shape = max(count, codes.max(initial=-1) + 1), n
    return sparse.csr_array((np.ones(n, np.float32), (codes, np.arange(n))), shape=shape)


def means_by(values: np.ndarray, codes: np.ndarray, count: int = 0) -> np.ndarray:
    """Each code's column means over the cells that are there; NaN where it has none."""
    members, known = indicator(codes, count), ~np.isnan(values)
    seen = members @ known.astype(np.float32)
    return members @ np.where(known, values, 0) / np.where(seen > 0, seen, np.nan)


def information(groups: np.ndarray, batch: np.ndarray, count: int = 0) -> np.ndarray:
    """(B, B) the normal matrix of batch effects, once each group's mean is fitted too."""
    table = (indicator(batch, count) @ indicator(groups).T).toarray().astype(np.float64)
    return np.diag(table.sum(1)) - table / np.maximum(table.sum(0), 1) @ table.T


def match_batch(features: np.ndarray, reference: np.ndarray) -> Match:
    """The shift that lays a batch on the reference, going by mutual nearest neighbours.

    The search starts both from no shift, which suits a batch with only some of the types, and from equal
    means, which suits a large effect. The closer fit wins.
    """
    shared = ~(np.isnan(features).all(0) | np.isnan(reference).all(0))
    shift = np.zeros(features.shape[1])
    if not shared.any():
        return Match(shift, True)
    own, others = (_filled(side[spaced(len(side), _POINTS)][:, shared]) for side in (features, reference))
    # Measured from each side's own mean, float32 stays exact under a large shift.
    apart, own, others = own.mean(0) - others.mean(0), own - own.mean(0), others - others.mean(0)
    sources, targets = _smoothed(own), _smoothed(others)
    near, far = (_settled(sources, targets, start) for start in (-apart, 0 * apart))
    near_misfit, far_misfit = (np.log(_squares(own - s, targets).min(1).clip(1e-6)) for s in (near, far))
    overlap, sizes = _covariance_products(own, others)
    # A batch of one type fits any other type about as well as its own, and a commoner one a little better.
    gain, complete = near_misfit - far_misfit, overlap > _ALIKE * max(sizes)
    margin = 2 * gain.std() / np.sqrt(len(gain)) + (0 if complete else _CLOSER)
    shift[shared] = apart + (far if gain.mean() > margin else near)
    return Match(shift, bool(overlap > _ALIKE * np.sqrt(np.prod(sizes))))


def _covariance_products(own: np.ndarray, others: np.ndarray) -> tuple[float, list[float]]:
    """The inner product of two centred sets' covariances, and each one's with itself.

    A point's product with itself is left out, as it would make small sets look unlike.
    """
    sizes = []
    for side in (own, others):
        total = np.square(side.T @ side).sum() - np.square(np.square(side).sum(1)).sum()
        sizes.append(max(float(total), 0) / max(len(side) * (len(side) - 1), 1))
    return float(np.vdot(own.T @ own, others.T @ others)) / (len(own) * len(others)), sizes


def _filled(features: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(features), column_moments(features)[0], features).astype(np.float32)


def _smoothed(points: np.ndarray) -> np.ndarray:
    """Each point's neighbours' mean. Among noisy points, a tight or common type draws matches to itself."""
    rank = int(_NEIGHBOUR_SHARE * len(points))
    return points[np.argpartition(_squares(points, points), rank, axis=1)[:, : rank + 1]].mean(1)


def _squares(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(points).sum(1, keepdims=True) + np.square(others).sum(1) - 2 * points @ others.T


def _settled(own: np.ndarray, others: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Where the shift comes to rest. The further half of the matches may be of types that one side lacks."""
    rank, other_rank = (int(_NEIGHBOUR_SHARE * len(side)) for side in (own, others))
    for _ in range(_MATCHING_ROUNDS):
        distances = _squares(own - shift, others)
        mutual = (distances <= np.partition(distances, other_rank, axis=1)[:, [other_rank]]) & (
            distances <= np.partition(distances, rank, axis=0)[rank]
        )
        rows, matches = np.nonzero(mutual & (distances <= np.median(distances[mutual])))
        shift = own[rows].mean(0) - others[matches].mean(0)
    return shift


def _merged(features: np.ndarray, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Lay the batches on each other, the most varied first.

    Returns each batch's shift, whether it was left apart, and the longest shift that needs no support.
    """
    members = [np.flatnonzero(batch == b) for b in range(batch.max() + 1)]
    spread = np.array([np.square(column_moments(features[rows])[1]).sum() for rows in members])
    sizes = np.bincount(batch)
    first, *waiting = np.argsort(-spread * sizes / (sizes + GROUP_SIZE), kind="stable").tolist()
    shifts, merged = np.zeros((len(members), features.shape[1])), np.arange(len(members)) == first
    borne_out: list[float] = []

    def longest() -> float:
        """Types lie further apart than one batch's samples lie from their mean."""
        return max(np.sqrt(spread[first]), _PEERS * float(np.median(borne_out or [0])))

    for b in waiting * 2:  # a batch that came after it may hold the types that one was left apart for
        if not merged[b]:
            rows = np.flatnonzero(merged[batch])
            rows = rows[spaced(len(rows), _POINTS)]
            match = match_batch(features[members[b]], features[rows] - shifts[batch[rows]])
            length = float(np.linalg.norm(match.shift))
            borne_out += [length] * match.alike
            if match.alike or length <= longest():
                merged[b], shifts[b] = True, match.shift
                shifts[merged] -= shifts[merged].mean(0)
    return shifts, ~merged, longest()


def _distances(features: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(n, k) squared, over the features that a sample has."""
    known, values = ~np.isnan(features), np.nan_to_num(features)
    return np.square(values).sum(1, keepdims=True) - 2 * values @ centres.T + known @ np.square(centres).T


def _grouped(features: np.ndarray, batch: np.ndarray, k: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """k-means in which every batch has a shift of its own. Returns the groups and the shifted features."""
    centres = kmeans_plusplus(_filled(features), k, random_state=seed % 2**32)[0]
    ridge = _RIDGE * np.eye(batch.max() + 1)
    for number in range(_GROUPING_ROUNDS):
        groups = np.unique(_distances(features, centres).argmin(1), return_inverse=True)[1]
        if number:  # single samples are poor centres
            sums = indicator(batch) @ np.nan_to_num(features - means_by(features, groups)[groups])
            features = features - np.linalg.solve(information(groups, batch) + ridge, sums)[batch]
        centres = np.nan_to_num(means_by(features, groups))
    return groups, features
