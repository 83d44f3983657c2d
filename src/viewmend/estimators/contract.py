"""What passes between the estimators' base class and a method."""

from typing import NamedTuple, Protocol

import numpy as np
import torch

from viewmend.data.assessment import Assessment
from viewmend.data.matrix import Matrix


class Model(Protocol):
    """A fitted method: a `@stored` dataclass that keeps no sample IDs and no copy of its training table."""

    @property
    def n_clusters(self) -> int: ...

    @property
    def kinds(self) -> list[str]:
        """The kind that each view was treated as."""

    @property
    def view_weights(self) -> list[float]:
        """One weight a view; they sum to 1."""

    def assess(self, matrices: list[Matrix]) -> Assessment:
        """Judge each sample from its own rows alone, without changing the matrices.

        The matrices are in memory, in fit order and free of infinities. A sample may have no view, and
        a view that was dense at fit may come sparse, or the reverse.
        """


class Setup(NamedTuple):
    """The checked parameters that every method needs.

    Attributes:
        names: one name a view.
        n_clusters: a number, the numbers to choose from, or None to choose freely.
        kinds: each view's kind where the user gave it.
        seed: the source of all randomness.
        device: where to compute.
    """

    names: list[str]
    n_clusters: int | list[int] | None
    kinds: list[str | None]
    seed: int
    device: torch.device


class Fit(NamedTuple):
    """What a method learned from a sample.

    Attributes:
        model: judges any rows.
        history: each loss term's values over training.
        warm_labels: the warm start's cluster for each row of the sample.
        k_scores: each number of clusters that was tried and its score, higher being better.
    """

    model: Model
    history: dict[str, list[float]]
    warm_labels: np.ndarray
    k_scores: dict[int, float]
