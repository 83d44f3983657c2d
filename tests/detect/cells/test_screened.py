import numpy as np
import pytest

from viewmend.data.assessment import Assessment
from viewmend.detect.cells.checker import BadCells
from viewmend.detect.cells.screened import Screened


class Conflicted:
    """Finds both rows of three samples in conflict, and the last sample's first row garbage."""

    conflicts = "some"

    def assess(self, matrices):
        look, no = np.array([[1, 1], [1, 1], [0.01, 1]]), np.zeros((3, 2), bool)
        return Assessment(np.ones((3, 1)), np.ones((3, 1)), 0.2 * look, look, no, no, ~no, no.astype(int))


def test_a_bad_cell_explains_a_conflict_but_not_garbage(monkeypatch):
    bad = BadCells.of_fills(np.array([0, 2]), np.array([0, 0]), np.zeros(2))
    monkeypatch.setattr(Screened, "find", lambda *_: [bad, BadCells.none()])
    found = Screened(Conflicted(), None).assess([np.ones((3, 2)), np.ones((3, 2))])
    assert (found.clean_proba >= 0.5).tolist() == [[True, True], [False, False], [False, True]]
    assert found.unresolved.any(axis=1).tolist() == [False, True, False]
    assert found.clean_proba[1] == pytest.approx(0.2)
