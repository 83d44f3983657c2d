from itertools import permutations

import numpy as np
import pytest
import torch

from viewmend.datasets import make_views
from viewmend.detect.texture import examine, has_structure, texture


def test_texture_matches_a_plain_loop():
    rows = torch.from_numpy(make_views(9, 2, (5,), random_state=0).matrices[0])
    centred = (rows - rows.mean(0)).double().numpy()
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    products = np.array([unit[i] * unit[j] for i, j in permutations(range(9), 2)])
    single = (products**2).sum(1).mean()
    structure = products.sum(1).var() - single
    expected = (np.median((centred**2).sum(1)), structure, structure / single)
    assert texture(rows) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("width", [8, 1000])
def test_only_columns_that_go_together_have_structure(width):
    rows = make_views(150, 3, (width,), separation=6, random_state=0).matrices[0]
    assert has_structure(rows)
    assert not has_structure(np.random.default_rng(0).permuted(rows, axis=0))
    assert not has_structure(np.ones_like(rows))


@pytest.mark.parametrize(("lean_of_sound_rows", "condemned"), [(1, True), (-1, False)])
def test_a_wide_group_is_a_cluster_only_if_its_samples_are_more_alike_than_any(lean_of_sound_rows, condemned):
    rng, groups = np.random.default_rng(0), np.arange(400) % 2
    matrix = make_views(400, 3, (40,), random_state=0).matrices[0]
    matrix[groups == 1] = rng.normal(0, 10 * matrix.std(), (200, 40))
    witness = rng.normal(size=(1, 400, 30))
    witness[0, :, 0] += 3 * np.where(groups, 1, lean_of_sound_rows)
    witness = torch.nn.functional.normalize(torch.from_numpy(witness).float(), dim=-1)
    found = examine(matrix, groups, *np.zeros((2, 2), bool), witness, first=False)
    assert found.ruined.tolist() == [False, condemned]


@pytest.mark.parametrize("whitened", [False, True])
def test_independent_cells_are_noise_but_rows_that_were_whitened_together_are_not(whitened):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(100, 100))
    rows = (10 * np.linalg.qr(cells)[0] if whitened else cells)[:80]
    structured = 0.3 * rng.normal(size=(30, 4)) @ rng.normal(size=(4, 100))
    groups, neither = np.repeat([0, 1], [30, 80]), np.zeros(2, bool)
    found = examine(np.vstack([structured, rows]), groups, neither, neither, torch.zeros(0, 110, 1), False)
    assert (found.white | found.ruined).tolist() == [False, not whitened]
