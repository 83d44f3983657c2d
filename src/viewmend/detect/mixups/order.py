"""Whole files that are out of step. Nothing here relies on the fit, which such a file may have spoiled."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.canonical import Canonical
from viewmend.detect.mixups.columns import Names, StandardColumns, same_columns
from viewmend.prepare.algebra import spaced

_LAGS = (0, -1, 1)
_RUNNERS_UP = 10
_TRIAL_ROWS = 256


class Step(NamedTuple):
    """From the sample at `start` on, the row of `view` belongs to the sample `lag` lines further down."""

    z: float
    view: int
    lag: int
    start: int


def find_step(features: Tensor, look: Tensor, rows: np.ndarray) -> Step | None:
    """The clearest view, if any, whose rows from some line on fit the neighbouring samples and not their own.

    `features` is (V, n, d) and `look` (n, V). Each of `rows` has its neighbours in the file on either side.
    """
    n_views = len(features)
    features = features * (look.T >= 0.5)[..., None]
    steps = []
    for view in range(n_views if n_views > 2 else 1):
        partners = [(view + k) % n_views for k in range(1, min(settings.PARTNERS + 1, n_views))]
        present = rows[features[view, rows].any(1).cpu().numpy()]
        others = torch.cat([_centred(features[partner]) for partner in partners], 1)
        if len(present) < settings.FEWEST_PAIRS or not others.shape[1]:
            continue
        fits = _fits_by_lag(_centred(features[view])[present], [others[present + lag] for lag in _LAGS])
        for lag, fit in zip(_LAGS[1:], fits[1:], strict=True):
            start = int(np.cumsum((fit - fits[0])[::-1])[::-1].argmax())
            own, shifted = fits[0][start:], fit[start:]
            z = (shifted - own).sum() / (np.sqrt(2 * len(own)) * own.std() + 1e-9)
            # In a time series neighbours fit well too, but then the sample's own rows do not fail.
            if len(own) >= settings.FEWEST_PAIRS and z > settings.STEP_Z and own.mean() < shifted.mean() / 2:
                steps.append(Step(float(z), view, lag, int(present[start])))
    return max(steps, default=None)


def _centred(features: Tensor) -> Tensor:
    there = features.any(1, keepdim=True)
    return ((features - features.sum(0) / there.sum().clamp_min(1)) * there)[:, features.any(0)]


def _fits_by_lag(own: Tensor, others: list[Tensor]) -> list[np.ndarray]:
    """Each row's cosine with each of `others`, along the canonical axes of the best tied one."""
    fits = [Canonical.fit(own, other, own.new_ones(len(own))) for other in others]
    best = int(np.argmax([float(fit[0].correlations.square().sum()) for fit in fits]))
    canonical, (left, right) = fits[best][0], fits[best][0].axes
    variates = [
        fits[best][1:] if i == best else (own @ left, other @ right) for i, other in enumerate(others)
    ]
    cosines = [canonical.statistics(a, b)[1] for a, b in variates]
    # Lines may follow a pattern, such as groups in turn. So the present order gets its own axes' chance too.
    cosines[0] = max(cosines[0], fits[0][0].statistics(*fits[0][1:])[1], key=lambda fit: float(fit.mean()))
    return [cosine.cpu().numpy() for cosine in cosines]


def sorted_differently(matrices: list[Matrix], names: list[Names], device: torch.device) -> bool:
    """Whether, in two views' shared columns, most rows have one clear match, and under another sample."""
    positions = same_columns(matrices[0], matrices[1], *names)
    if positions is None:
        return False
    trial = spaced(matrices[0].shape[0], _TRIAL_ROWS)
    left, right = (
        StandardColumns.fit(m[trial], at, device) for m, at in zip(matrices, positions, strict=True)
    )
    a, b = normalize(left(matrices[0][trial])), normalize(right(matrices[1]))
    there = a.any(1)
    if min(there.sum(), b.any(1).sum()) < settings.FEWEST_PAIRS:
        return False
    best = (a[there] @ b.T).topk(_RUNNERS_UP + 1)
    # In an exponential tail, k times the gap after the k-th highest value has the same mean for every k.
    gaps = -best.values.diff() * torch.arange(1, _RUNNERS_UP + 1, device=device)
    elsewhere = best.indices[:, 0] != torch.as_tensor(trial, device=device)[there]
    return bool(((gaps[:, 0] > settings.STANDS_OUT * gaps[:, 1:].mean(1)) & elsewhere).float().mean() > 0.5)
