"""How far the data bears a clustering out."""

from dataclasses import dataclass

import numpy as np

from viewmend.data.stored import stored

FIRMNESS = {
    "clear": "The clusters are clear: they stand apart, and they hold when the samples are redrawn.",
    "close call": "The number of clusters is a close call: another is about as well supported.",
    "continuum": "The clusters are slices of a continuum: they differ, but no gaps part most of them.",
    "one cloud": "The samples look like one cloud, with no groups in it.",
    "given": "The number of clusters was given, not chosen.",
}


@stored("support", 1, "stability firmness other_groupings")
@dataclass
class Support:
    """What a fit learned about its own clusters.

    Attributes:
        stability: (k,) from 0 to 1, each cluster's mean Jaccard overlap with its best match in resamples.
        firmness: A key of `FIRMNESS`.
        other_groupings: The positions of views that hold groups of their own, unrelated to the clusters.
    """

    stability: np.ndarray
    firmness: str
    other_groupings: list[int]
