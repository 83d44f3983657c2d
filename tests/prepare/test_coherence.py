from itertools import permutations

import numpy as np
import pytest
import torch
from scipy import sparse

from viewmend.datasets import make_views
from viewmend.prepare.coherence import Coherence


@pytest.mark.parametrize("dense", [True, False])
def test_coherence_matches_a_plain_loop(dense):
    rows = make_views(100, 2, (5,), random_state=0).matrices[0]
    rows = rows if dense else rows.clip(min=0)
    cells = rows if dense else rows > 0
    standard, correlation = (cells - cells.mean(0)) / cells.std(0), np.corrcoef(cells.T)
    expected = [
        sum(row[i] * row[j] * correlation[i, j] for i, j in permutations(range(5), 2)) / (row @ row)
        for row in standard
    ]
    matrix = rows if dense else sparse.csr_array(rows)
    coherence = Coherence.fit(matrix, dense, torch.Generator().manual_seed(0))
    assert (coherence(matrix) * coherence.usual).tolist() == pytest.approx(expected, abs=1e-3)


def test_rows_drawn_cell_by_cell_have_none():
    rows = make_views(500, 3, (30,), separation=6, random_state=0).matrices[0]
    coherence = Coherence.fit(rows, True, torch.Generator().manual_seed(0))
    assert coherence(rows).mean() == pytest.approx(1)
    assert coherence(np.random.default_rng(0).permuted(rows, axis=0)).mean() == pytest.approx(0, abs=0.05)
