"""What passes between the estimators' base class and a method."""

from typing import NamedTuple

import numpy as np
import torch

from viewmend.cluster.support import Support
from viewmend.data.assessment import Model


class Setup(NamedTuple):
    """The checked parameters that every method needs.

    Attributes:
        names: one name a view.
        n_clusters: a number, the numbers to choose from, or None to choose freely.
        kinds: each view's kind where the user gave it.
        seed: the source of all randomness.
        device: where to compute.
        types: for each view, the declared type of some columns, by position.
        columns: for each view, its column names or None.
    """

    names: list[str]
    n_clusters: int | list[int] | None
    kinds: list[str | None]
    seed: int
    device: torch.device
    types: list[dict[int, str]]
    columns: list[list[str] | None]


class Fit(NamedTuple):
    """What a method learned from a sample.

    Attributes:
        model: judges any rows.
        history: each loss term's values over training.
        warm_labels: the warm start's cluster for each row of the sample.
        k_scores: each number of clusters that was tried and its score, higher being better.
        support: how far the data bears the clusters out, if the method measured it.
    """

    model: Model
    history: dict[str, list[float]]
    warm_labels: np.ndarray
    k_scores: dict[int, float]
    support: Support | None = None
