import pickle

import numpy as np
from numpy.testing import assert_array_equal

from viewmend import ViewMend
from viewmend.datasets import make_views
from viewmend.mend.mender import Mender


def test_the_mender_is_fitted_once_on_first_use_from_the_rows_as_they_were(monkeypatch):
    fit, calls = Mender.fit, []
    monkeypatch.setattr(Mender, "fit", lambda *args: calls.append(1) or fit(*args))
    X = make_views(120, 3, random_state=0).matrices
    gapped = [X[0].copy(), X[1].copy(), np.full_like(X[2], np.nan)]
    expected = ViewMend(3, random_state=0).fit(X).mend(gapped)[2]
    model = ViewMend(3, random_state=0).fit(X)
    model.predict(X)
    assert len(calls) == 1
    X[2][:] = 0
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.mend(gapped)[2], expected)
    assert_array_equal(copy.mend(gapped)[2], expected)
    assert len(calls) == 2
