"""The report and plots on a real estimator, where the other tests use a stand-in."""

import json

import numpy as np
from matplotlib.figure import Figure

from viewmend import DealMVC, plot
from viewmend.datasets import make_views
from viewmend.report import summarize, write_report


def test_a_real_fit_is_reported(tmp_path):
    views = make_views(150, 3, (12, 8), separation=8, random_state=0)
    views.matrices[1][:15] = np.nan
    model = DealMVC(3, random_state=0).fit(views)
    summary = summarize(model, views, model.find_issues(views))
    saved = json.loads(json.dumps(summary.to_dict(), allow_nan=False))
    assert [view["missing"] for view in saved["views"]] == [0, 15]
    assert saved["scores"]["acc"] > 0.9
    assert summary.agreement.to_numpy().min() > 0.8
    assert set(summary.markers["cluster"]) == {0, 1, 2}

    write_report(summary, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert summary.sentences()[0] in page
    assert 'id="training"' in page

    drawn = plot.agreement(model, views.matrices, Figure().add_subplot()).images[0].get_array()
    assert drawn[0, 1] == summary.agreement.iloc[0, 1]
