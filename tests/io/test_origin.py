"""Each cell of a view can be traced to its place in the file."""

import os

import numpy as np
import pandas as pd
import pytest

from viewmend import InputError
from viewmend.io.reading import read_with_origins

FRAME = pd.DataFrame({"site": 7, "x": [3.5, 1.5], "y": [4.5, 2.5]}, pd.Index(["c", "a"], name="id"))
FILES = {
    "rows.csv": 'Title\n\nid,site,x,y\n,kg,cm,cm\n"c",7,3.5,4.5\n\n,,,\na,7,1.5,2.5\nTotal,14,5,7\n',
    "columns.tsv": "# note\ngene\tLength\tc\ta\nsite\t9\t7\t7\n\nx\t9\t3.5\t1.5\ny\t9\t4.5\t2.5\n",
    "long.csv": "sample,feature,value\nc,site,7\nc,x,3.5\n\na,y,2.5\na,x,1.5\nc,y,4.5\n",
    "a.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "a.parquet": FRAME.to_parquet,
    "a.jsonl": lambda path: FRAME.reset_index().to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", FILES)
def test_cells_are_found_after_matching_and_dropping(tmp_path, write, name):
    write(name, FILES[name]) if isinstance(FILES[name], str) else FILES[name](tmp_path / name)
    views, origins = read_with_origins(write("b.csv", "id,z\na,1\nb,2\nc,3\n"), tmp_path / name, drop="site")
    cells = origins[1].source.cells()
    cells = cells.to_numpy() if isinstance(cells, pd.DataFrame) else cells
    rows, columns = origins[1].locate(*np.indices((3, 2)))
    assert (rows[1] == -1).all()
    assert (columns[1] == -1).all()
    found = [[float(cells[rows[i, j]][columns[i, j]]) for j in range(2)] for i in (0, 2)]
    assert found == [[1.5, 2.5], [3.5, 4.5]] == views.matrices[1][[0, 2]].tolist()


def test_cut_views_share_a_source_that_keeps_the_text_as_written(write):
    path = write("a.csv", "id;x;n\r\n007;1,50;1700000000123456789\r\n008;2,5;3\r\n", "utf-8-sig")
    left, right = read_with_origins(path, view_columns=["a=x", "b=n"])[1]
    source = left.source
    assert source is right.source
    assert (source.encoding, source.delimiter, source.decimal, source.newline) == (
        "utf-8-sig",
        ";",
        ",",
        "\r\n",
    )
    assert source.cells()[1] == ["007", "1,50", "1700000000123456789"]
    assert (left.ids, list(right.features)) == (0, [2])
    os.utime(path, (0, 0))
    with pytest.raises(InputError, match="has changed"):
        source.cells()
