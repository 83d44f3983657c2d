import numpy as np
import pytest

from viewmend.cluster.merit import Candidate, best_of

LABELS = np.arange(100) // 25


def candidate(changed, merit, cut=0.1):
    return Candidate(np.where(np.arange(100) < changed, 3, LABELS), merit, cut, graph_merit=1.0)


@pytest.mark.parametrize(("changed", "merit", "winner"), [(5, 1.02, 0), (5, 1.1, 1), (24, 1.02, 1)])
def test_the_plainest_wins_a_near_tie_only_with_much_the_same_partition(changed, merit, winner):
    candidates = [candidate(0, 1.0), candidate(changed, merit)]
    assert best_of(candidates) is candidates[winner]


@pytest.mark.parametrize(("cut", "winner"), [(0.002, 1), (0.05, 0)])
def test_merit_is_given_up_only_for_a_clean_cut(cut, winner):
    candidates = [candidate(0, 1.0), candidate(24, 0.0, cut)]
    assert best_of(candidates) is candidates[winner]
