"""Metadata against clusters and bad rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

from viewmend import Views
from viewmend.report.metadata import association, cross, sentences

RNG = np.random.default_rng(0)
LABELS = RNG.integers(4, size=2000)


def test_association_is_normalised_mutual_information_beyond_chance():
    noisy = np.where(RNG.random(2000) < 0.7, LABELS // 2, RNG.integers(2, size=2000))
    expected = normalized_mutual_info_score(noisy, LABELS, average_method="min")
    assert association(noisy, LABELS) == pytest.approx(expected, abs=0.002)
    assert association(RNG.integers(100, size=2000), LABELS) == 0


def test_columns_are_crossed_and_told():
    plate = RNG.integers(30, size=2000).astype(str)
    table = pd.DataFrame({"id": np.arange(2000).astype(str), "same": 1, "site": LABELS // 2, "plate": plate})
    views = Views([np.ones((2000, 1))])
    site, plates = found = cross(views, table, LABELS, 4, plate == "7")
    assert site.table.loc[3].tolist() == [0, np.sum(LABELS == 3)]
    assert plates.table.shape == (4, 12)
    assert "The clusters follow site." in sentences(found)
    assert "Bad rows gather where plate is 7 (100% " in sentences(found)
    views.batch = pd.Categorical((LABELS // 2).astype(str))
    assert sentences(cross(views, table, LABELS, 4, LABELS < 0)).startswith("The clusters still follow site")
