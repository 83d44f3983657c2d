import numpy as np
import pytest

from viewmend.detect.cells import digits


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_first_and_last_digit(dtype):
    first, last = digits.last_place(np.array([7200, -7.25, 0.001, 100, np.pi], dtype).astype(float))
    assert first.tolist() == [3, 0, -3, 2, 0]
    assert last.tolist() == [2, -2, -3, 2, -np.inf]


def test_a_column_that_is_partly_rounded_to_hundreds():
    values = np.random.default_rng(0).uniform(1000, 9000, 1000)
    shares = digits.fit_rounding(np.r_[values[:700].round(), values[700:].round(-2)][:, None])[0]
    assert shares[[digits.WHOLE, digits.WHOLE + 2]] == pytest.approx([0.7, 0.3], abs=0.03)
