"""Labelled data sets, and the shuffled, corrupted copies that methods are given."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.views import Views
from viewmend.datasets.corruption import check_noise, corrupt
from viewmend.io.reading import read


@dataclass(frozen=True)
class Files:
    """A set that each process reads for itself, once, with these options of `viewmend.read`."""

    paths: Sequence[str | Path]
    options: Mapping[str, Any] = field(default_factory=dict)


def load(source: Files | Views) -> Views:
    """The set's views."""
    if isinstance(source, Views):
        return source
    paths = tuple(Path(path) for path in source.paths)
    versions = tuple(path.stat().st_mtime_ns for path in paths if path.exists())
    return _read(paths, versions, json.dumps(source.options))


@lru_cache(maxsize=32)
def _read(paths: tuple[Path, ...], versions: tuple[int, ...], options: str) -> Views:
    """`versions` is only here to make the cache miss when a file has changed."""
    return read(*paths, **json.loads(options))[:]


def fingerprint(views: Views) -> str:
    """A short digest of the values and classes, which tells whether earlier runs saw the same data."""
    parts = [
        (m.data, m.indices, m.indptr) if sparse.issparse(m) else np.asarray(m) for m in views[:].matrices
    ]
    return joblib.hash([parts, pd.factorize(views.labels)[0]])[:12]


class Noise(NamedTuple):
    """Arguments of `corrupt`; kinds joined by "+" are mixed."""

    kind: str = "none"
    rate: float = 0.0
    where: str = "none"

    @property
    def label(self) -> str:
        return f"{self.kind} {100 * self.rate:g}% ({self.where})" if self.rate else "clean"


def noise_grid(kinds: Sequence[str], rates: Sequence[float], where: str) -> list[Noise]:
    """Every kind at every rate, with clean data (a rate of 0, or the kind "none") at most once."""
    grid = [Noise(kind, float(rate), where) for kind in kinds for rate in rates]
    for noise in grid:
        if noise.kind != "none":
            check_noise(noise.kind.split("+"), noise.rate, where)
    return list(dict.fromkeys(Noise() if noise.kind == "none" or not noise.rate else noise for noise in grid))


class Case(NamedTuple):
    """What a method is given, and what it is scored against."""

    matrices: list[Matrix]
    truth: np.ndarray
    corrupted: np.ndarray

    @property
    def n_classes(self) -> int:
        return pd.Series(self.truth).nunique()


def make_case(source: Files | Views, noise: Noise, seed: int) -> Case:
    """Shuffle the rows, since files are often sorted by class, and corrupt them, as the seed decides."""
    views, rng = load(source), np.random.default_rng(seed)
    views = views[rng.permutation(len(views))]
    if not noise.rate:
        return Case(views.matrices, np.asarray(views.labels), np.zeros((len(views), len(views.names)), bool))
    matrices, corrupted = corrupt(views.matrices, noise.rate, noise.kind.split("+"), noise.where, rng)
    # Noise can fill a sparse view, and then the dense form is the faster one.
    matrices = [to_dense(m) if m.size > m.shape[0] * m.shape[1] / 4 else m for m in matrices]
    return Case(matrices, np.asarray(views.labels), corrupted)
