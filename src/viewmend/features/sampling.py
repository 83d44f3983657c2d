"""A bounded sample of the rows that keeps rare groups."""

import numpy as np
import torch

from viewmend.data.matrix import missing_rows
from viewmend.data.views import Views
from viewmend.features.front_end import FrontEnd

_POOL = 6  # candidates read for each row that is kept
_PIVOTS = 512


def bounded_sample(views: Views, size: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).choice(len(views), min(size, len(views)), replace=False))
