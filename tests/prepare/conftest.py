import numpy as np
import pytest
from scipy import sparse

from viewmend.datasets import make_views


@pytest.fixture(scope="session")
def kinds():
    """The groups of 300 samples, and a view of each kind that shows them."""
    rng, views = np.random.default_rng(0), make_views(300, 3, (24, 16), separation=6, random_state=0)
    groups = views.labels
    levels = rng.lognormal(1, 1.5, 120) * rng.lognormal(0, 0.7, (3, 120))
    parts = np.exp(0.5 * views.matrices[1].astype(float))
    topics = rng.dirichlet(np.full(800, 0.05), 3)
    terms = np.array([rng.multinomial(40, 0.6 * topics[group] + 0.4 / 800) for group in groups])
    links = np.zeros((300, 300))
    for row, group in enumerate(groups):
        links[row, rng.choice(np.flatnonzero(groups == group), 3, replace=False)] = 1
    units = 10.0 ** np.arange(-2, 4)
    open_sites = rng.random((3, 200)) < 0.3
    return groups, {
        "mixed": np.exp(0.2 * views.matrices[0][:, :6].astype(float)) * units,
        "binary": (rng.random((300, 20)) < rng.choice([0.05, 0.8], (3, 20))[groups]).astype(float),
        "states": np.rint(rng.normal(0, 1, (3, 40))[groups] + rng.normal(0, 0.6, (300, 40))).clip(-2, 2),
        "peaks": rng.poisson(np.where(open_sites, 0.6, 0.03)[groups]).astype(float),
        "continuous": views.matrices[0].astype(float),
        "proportions": parts / parts.sum(1, keepdims=True),
        "sparse_counts": sparse.csr_array(terms.astype(float)),
        "sequencing_counts": rng.poisson(levels[groups] * rng.lognormal(0, 0.5, (300, 1))).astype(float),
        "links": sparse.csr_array(links),
    }
