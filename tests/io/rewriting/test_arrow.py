from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("pyarrow")


def table(index):
    columns = {
        "x": np.float32([0.1, np.nan, 0.3, 0.4]),
        "count": np.int16([1, 2, 3, 5]),
        "serial": pd.array([1700000000123456789, 1700000000123456790, None, 3], "Int64"),
        "ok": [True, False, False, True],
        "colour": pd.Categorical(["red", "blue", "red", "blue"], ["red", "green", "blue"]),
        "day": pd.date_range("2024-01-30", periods=4),
        "label": list("abab"),
    }
    return pd.DataFrame(columns, index)


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_types_and_untouched_cells_stay(mend, monkeypatch, kind):
    monkeypatch.setattr("viewmend.io.rewriting.arrow._BATCH_CELLS", 24)
    frame = table(pd.Index(["s1", "s2", "s3", "s4"], name="id"))
    getattr(frame.reset_index(), f"to_{kind}")(f"a.{kind}")
    new = {"x": 0.5, "count": 7, "ok": 0, "colour": "red", "day": "2024-03-15"}
    cells = {("a", "s4", column): value for column, value in new.items()}
    assert mend(f"a.{kind}", cells=cells, moves=[("a", "s1", "s2"), ("a", "s2", "s1")]) == []
    expected = frame.iloc[[1, 0, 2, 3]].set_axis(frame.index).assign(label=frame["label"])
    for column, value in (new | {"ok": False}).items():
        expected.loc["s4", column] = value
    pd.testing.assert_frame_equal(getattr(pd, f"read_{kind}")(f"out/a.{kind}"), expected.reset_index())


@pytest.mark.parametrize("ids", [pd.RangeIndex(10, 15, name="patient"), pd.Index(list("pqrst"), name="id")])
def test_a_sample_that_the_file_lacks_joins_its_index(mend, ids):
    pd.DataFrame({"u": np.arange(5.0) ** 2}, ids).to_parquet("b.parquet")
    (frame := table(ids[:4])[["x", "serial", "label"]]).to_parquet("a.parquet")
    assert mend("a.parquet", "b.parquet", cells={("a", str(ids[4]), "x"): 0.5}) == []
    mended = pd.read_parquet("out/a.parquet")
    pd.testing.assert_frame_equal(mended[:4], frame)
    assert (mended.index.tolist(), mended["x"].iloc[4]) == (ids.tolist(), 0.5)


def test_a_format_that_is_only_read_comes_back_whole_as_csv(mend):
    frame = pd.DataFrame({"id": ["s1", "s2", "s3"], "x": [1.5, np.nan, 2.5], "site": [7, 8, 9]})
    frame.to_stata("a.dta", write_index=False)
    (note,) = mend("a.dta", cells={("a", "s2", "x"): 2.25}, drop="site")
    assert "only read" in note
    assert Path("out/a.csv").read_text() == "id,x,site\ns1,1.5,7\ns2,2.25,8\ns3,2.5,9\n"
