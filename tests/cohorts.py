"""Cohorts whose samples can be told apart in every view, for tests of mix-ups."""

import numpy as np
import torch

from viewmend.data.matrix import missing_rows
from viewmend.detect.mixups.conflicts import Conflicts
from viewmend.prepare.front_end import FrontEnd


def cohort(n=200, widths=(40, 30, 20), traits=12, noise=0.7, seed=0):
    """Views in which the same few traits of each sample show. A larger n only adds samples."""
    rng = np.random.default_rng(seed)
    loadings = [rng.normal(size=(traits, width)) for width in widths]
    own = rng.normal(size=(n, traits + sum(widths)))
    noises = np.split(own[:, traits:], np.cumsum(widths)[:-1], axis=1)
    return [own[:, :traits] @ w + noise * e for w, e in zip(loadings, noises, strict=True)]


def moved(views, view, sources):
    """A copy in which, for each place and source in `sources`, the place holds the source's row."""
    views = [matrix.copy() for matrix in views]
    views[view][list(sources)] = views[view][list(sources.values())]
    return views


def described(views, fitted_on=None):
    """The features, and a look that trusts every row that is there."""
    known = fitted_on or views
    present = ~np.column_stack([missing_rows(matrix) for matrix in known])
    front_end = FrontEnd.fit(known, present, [None] * len(known), 0, torch.device("cpu"))
    features = front_end.transform(views)
    return features, 0.9999 * features.any(2).T


def judged(views, columns=None):
    """The fitted conflicts, and each row's clean probability."""
    features, look = described(views)
    conflicts = Conflicts.fit(views, columns or [None] * len(views), features, look)
    return conflicts, (conflicts.judge(views, features, look)[0] if conflicts else look).numpy()
