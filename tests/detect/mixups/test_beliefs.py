from itertools import product

import numpy as np
import pytest
import torch

from viewmend.detect.mixups.beliefs import propagate, verdict

TRIANGLE = torch.tensor([[0, 1], [0, 2], [1, 2]])


def believed(ratios, pairs, look=(0.9999,) * 3, heard=(True,) * 3, alike=0.0):
    shares, alike = torch.full((len(look),), 0.05), torch.full((len(look),), alike)
    return propagate(
        torch.tensor([ratios]), pairs, torch.tensor([look]), torch.tensor([heard]), shares, alike
    )


def test_a_chain_of_ties_gives_the_exact_posterior():
    ratios, look, chain = [-3.0, 1.5], np.array([0.9, 0.99, 0.7]), [[0, 1], [1, 2]]
    total, sound = 0, np.zeros(3)
    for state in map(np.array, product([0, 1], repeat=3)):
        weight = np.where(state, 0.95 * look, 1 - 0.95 * look).prod()
        weight *= np.exp(sum(ratio for ratio, tie in zip(ratios, chain, strict=True) if state[tie].all()))
        total, sound = total + weight, sound + weight * state
    found = believed(ratios, torch.tensor(chain), look.tolist()).sound[0]
    assert found.tolist() == pytest.approx(sound / total, abs=1e-4)


def test_two_views_outvote_a_third():
    clean, unresolved = verdict(believed([-6.0, -6.0, 4.0], TRIANGLE), TRIANGLE)
    assert clean[0].tolist() == pytest.approx([0, 1, 1], abs=0.02)
    assert not unresolved.any()


def test_without_a_third_row_a_conflict_counts_against_both_and_is_unresolved():
    clean, unresolved = verdict(
        believed([-6.0, 0.0, 0.0], TRIANGLE, (0.9999, 0.9999, 0), (True, True, False)), TRIANGLE
    )
    assert (clean[0, :2] < 0.1).all()
    assert unresolved[0].tolist() == [True, True, False]


def test_garbage_is_no_witness():
    clean, unresolved = verdict(
        believed([-6.0, 0.0, 0.0], TRIANGLE, (0.9999, 1e-3, 0), (True, True, False)), TRIANGLE
    )
    assert clean[0, 0] > 0.9
    assert not unresolved.any()


def test_witnesses_that_say_the_same_count_once():
    twice, once = (believed([-1.0, -1.0, 9.0], TRIANGLE, alike=alike).evidence[0, 0] for alike in (0.0, 1.0))
    assert (float(twice), float(once)) == pytest.approx((-2, -1), abs=0.05)
