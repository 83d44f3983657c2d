"""What is measured of a group of rows, each against a null from the data itself."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtr

from viewmend.data.matrix import Matrix, to_dense
from viewmend.detect import settings
from viewmend.prepare import algebra
from viewmend.prepare.mixed import bent, least_skewed

_SLOTS = 4  # more views than this share columns in the witnesses' space, which keeps the cost linear


class Comparison(NamedTuple):
    """A statistic of a group and of the other rows, whose null is 0, with the standard errors of both."""

    own: float
    error: float
    rest: float
    rest_error: float

    @property
    def exists(self) -> bool:
        """Whether the other rows surely have any."""
        return self.rest > settings.DEVIATIONS * self.rest_error

    def under(self, share: float) -> bool:
        """Whether the group surely has less than this share of what the other rows have."""
        error = np.hypot(self.error, share * self.rest_error)
        return self.exists and self.own + settings.DEVIATIONS * error < share * self.rest


class Texture(NamedTuple):
    """A group's cells beside those of the other rows.

    Attributes:
        wider: Its variance is clearly larger, and it spreads over the other rows. A cluster lies beside them.
        broadly: So is the middle of most columns. Rare values, such as mutations, only lengthen their tails.
    """

    wider: bool
    broadly: bool
    dependence: Comparison


def texture(matrix: Matrix, own: np.ndarray, rest: np.ndarray) -> Texture:
    """Compare the rows at `own` with those at `rest`."""
    own, rest = (rows[algebra.spaced(len(rows), settings.TEST_ROWS)] for rows in (own, rest))
    rows = algebra.as_float(matrix[np.r_[own, rest]])
    used = algebra.most_used(algebra.column_counts(rows), settings.TEST_COLUMNS)
    rows = to_dense(rows if used is None else rows[:, used])
    # Large amounts vary more than small ones, so skewed columns are compared by their logarithms.
    amounts = (np.fmin.reduce(rows) >= 0) & (np.mean(rows[len(own) :] > 0, axis=0) > 0.5)
    rows[:, amounts] = bent(rows[:, amounts], least_skewed(rows[:, amounts]))
    mean, deviation = algebra.column_moments(rows)
    cells = np.nan_to_num(
        np.arcsinh(((rows - mean) / np.maximum(deviation, algebra.TINY)).astype(np.float32))
    )
    sides = cells[: len(own)], cells[len(own) :]
    spans = [np.ptp(np.sort(side, axis=0)[[len(side) // 5, -1 - len(side) // 5]], axis=0) for side in sides]
    wider = sides[0].var(0).sum() > settings.WIDER * sides[1].var(0).sum()
    broadly = np.sum(spans[0] ** 2 > settings.WIDER * spans[1] ** 2) > settings.MOST * np.count_nonzero(
        deviation
    )
    covered = np.abs(sides[0].mean(0) - sides[1].mean(0)) <= settings.DEVIATIONS * sides[0].std(0)
    covers = covered.mean() > settings.MOST
    rng = np.random.default_rng(0)
    ours, theirs = (dependence(side) - dependence(rng.permuted(side, axis=0)) for side in sides)
    return Texture(
        bool(wider and covers),
        bool(broadly and covers),
        Comparison(ours, 2 / len(own), theirs, 2 / len(rest)),
    )


def dependence(cells: np.ndarray) -> float:
    """The squared covariances between different columns, over those of the columns with themselves.

    Far rows are drawn in, and sums run over pairs of different rows, so that few rows and many columns
    cause little bias. For m rows of independent columns it is 0, with a standard error of 2 / m.
    """
    rows, m = cells - cells.mean(0), len(cells)
    lengths = algebra.row_squares(rows)
    rows /= np.sqrt(lengths + lengths.mean() + 1e-9)[:, None]
    squares, cosines = np.square(rows), (rows @ rows.T)[~np.eye(m, dtype=bool)]
    alone = np.square(squares.sum(0)).sum() - np.square(squares).sum()
    return float((np.square(cosines - cosines.mean()).sum() - alone) / max(alone, 1e-9))


class OtherViews:
    """What a sample's other views say of its row.

    Args:
        features: (V, n, d) zero where a row is missing or says nothing.
        trusted: (n, V) the rows to learn from.
        ordinary: (n, V) those among them that are in no group under suspicion.
    """

    def __init__(self, features: np.ndarray, trusted: np.ndarray, ordinary: np.ndarray) -> None:
        self.heard: np.ndarray = np.count_nonzero(features, axis=2).T > 0
        self.trusted, self.ordinary = trusted & self.heard, ordinary & self.heard
        self.points = np.stack([_whitened(*view) for view in zip(features, self.trusted.T, strict=True)])
        self._trusted_sum, self._ordinary_sum = self._joined(self.trusted), self._joined(self.ordinary)
        self._agreements: dict[int, np.ndarray] = {}

    def agreement(self, view: int, own: np.ndarray, rest: np.ndarray) -> Comparison:
        """The mean cosine between rows and what the other views predict for them. Random pairs give 0."""
        if view not in self._agreements:
            self._agreements[view] = self._cosines(view)
        ours, theirs = (
            values[~np.isnan(values)] for values in (self._agreements[view][rows] for rows in (own, rest))
        )
        if min(len(ours), len(theirs)) < settings.FEWEST_ROWS:
            return Comparison(0, np.inf, 0, np.inf)
        deviation = max(ours.std(), theirs.std())
        return Comparison(
            ours.mean(), deviation / len(ours) ** 0.5, theirs.mean(), theirs.std() / len(theirs) ** 0.5
        )

    def foretell(self, view: int, own: np.ndarray, rest: np.ndarray) -> bool:
        """Whether they can tell which samples are in the group. Faults strike at random, so they cannot.

        They can if most of those samples stand out there too, or if the distance between the group's mean
        and the rest's exceeds what random groups give (a χ² with the permutation null's moments).
        """
        others = self._without(view, self._ordinary_sum, self.ordinary)
        seen = _elsewhere(self.ordinary, view)
        there = _elsewhere(self.heard, view)
        if seen[own].sum() * there[rest].sum() < settings.LESS * seen[rest].sum() * there[own].sum():
            return True
        ours, theirs = others[own[seen[own]]], others[rest[seen[rest]]]
        if min(len(ours), len(theirs)) < 2:
            return False
        everyone = np.vstack([ours, theirs])
        covariance = np.cov(everyone[algebra.spaced(len(everyone), settings.NULL_ROWS)].T, dtype=np.float32)
        chance, total = 1 / len(ours) + 1 / len(theirs), np.trace(covariance)
        distance = np.square(ours.mean(0) - theirs.mean(0)).sum()
        freedom = total**2 / max(np.square(covariance).sum(), 1e-12) + 1e-6
        limit = chance * total * chdtri(freedom, ndtr(-settings.DEVIATIONS)) / freedom
        return bool(distance > max(limit, (chance + settings.FORETOLD) * total))

    def _cosines(self, view: int) -> np.ndarray:
        """(n,) NaN where there is nothing to compare. A row has no part in its own prediction."""
        own, others = self.points[view], self._without(view, self._trusted_sum, self.trusted)
        judged = self.heard[:, view] & _elsewhere(self.trusted, view)
        teaching = judged & self.trusted[:, view]
        if not teaching.any():
            return np.full(len(own), np.nan)
        others -= others[teaching].mean(0)
        itself = (teaching * algebra.row_squares(others))[:, None] * own
        predicted = others @ (others[teaching].T @ own[teaching]) - itself
        predicted = _unit(predicted)
        return np.where(judged, np.einsum("ij,ij->i", predicted - predicted[judged].mean(0), own), np.nan)

    def _centred(self, view: int, kept: np.ndarray) -> np.ndarray:
        weights = kept[:, view].astype(np.float32)
        return (self.points[view] - weights @ self.points[view] / max(weights.sum(), 1)) * weights[:, None]

    def _joined(self, kept: np.ndarray) -> np.ndarray:
        points = np.stack([self._centred(view, kept) for view in range(len(self.points))])
        return np.stack([points[slot::_SLOTS].sum(0) for slot in range(min(len(points), _SLOTS))], 1)

    def _without(self, view: int, joined: np.ndarray, kept: np.ndarray) -> np.ndarray:
        others = joined.copy()
        others[:, view % _SLOTS] -= self._centred(view, kept)
        others = others.reshape(len(others), -1)
        return others[:, others.any(0)]


def _elsewhere(marked: np.ndarray, view: int) -> np.ndarray:
    """(n,) which samples have a row that is `marked` (n, V) in another view."""
    return marked.sum(1) > marked[:, view]


def _whitened(features: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Centred and half whitened, so that the widest direction does not decide alone; at unit length."""
    if not trusted.any():
        return np.zeros_like(features)
    centred = features - features[trusted].mean(0)
    spread = centred[trusted].std(0)
    return _unit(centred / np.sqrt(spread + 0.1 * spread.max() + 1e-9)) * features.any(1, keepdims=True)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
