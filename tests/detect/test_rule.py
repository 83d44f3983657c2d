import numpy as np
import pytest

from viewmend.detect.rule import Group, sound_share
from viewmend.detect.statistics import Comparison

FEW, MANY = np.arange(50), np.arange(500)
NOISE, PLAIN, SHUFFLED, READING = (True, True, True), (False,) * 3, (True, False, True), (True,) * 4
UNRELATED = (0.0, 0.02, 0.0, 0.02)


@pytest.mark.parametrize(
    ("rows", "marks", "agreement", "share"),
    [
        pytest.param(FEW, NOISE, UNRELATED, 0.01, id="every mark needs no other view"),
        pytest.param(FEW, (True, True, False), UNRELATED, 1, id="a view of independent columns"),
        pytest.param(FEW, NOISE, (0.3, 0.02, 0.6, 0.02), 0.01, id="noise may leave some signal"),
        pytest.param(FEW, NOISE, (0.8, 0.02, 0.6, 0.02), 1, id="borne out"),
        pytest.param(FEW, READING, (0.58, 0.02, 0.6, 0.02), 1, id="a reading that means something"),
        pytest.param(MANY, NOISE, (0.58, 0.02, 0.6, 0.02), 1, id="a majority that agrees"),
        pytest.param(FEW, PLAIN, (0.12, 0.02, 0.6, 0.02), 0.2, id="a minority that disagrees"),
        pytest.param(MANY, PLAIN, (0.0, 0.02, 0.6, 0.02), 1, id="an unmarked majority"),
        pytest.param(MANY, SHUFFLED, (0.12, 0.02, 0.6, 0.02), 1, id="a majority that agrees a little"),
        pytest.param(MANY, SHUFFLED, (0.0, 0.02, 0.6, 0.02), 0.01, id="a majority beyond doubt"),
        pytest.param(FEW, SHUFFLED, (0.25, 0.04, 0.6, 0.02), 0.55, id="doubted"),
        pytest.param(FEW, SHUFFLED, (0.4, 0.02, 0.6, 0.02), 1, id="merely picked by its look"),
    ],
)
def test_the_sound_share(rows, marks, agreement, share):
    group = Group(rows, MANY if rows is FEW else FEW, *marks)
    assert sound_share(group, Comparison(*agreement)) == pytest.approx(share)
