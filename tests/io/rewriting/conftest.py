import numpy as np
import pandas as pd
import pytest

from viewmend.data.codings import encode
from viewmend.io.reading import read_with_origins
from viewmend.io.rewriting.edits import Moves
from viewmend.io.rewriting.files import write_mended


@pytest.fixture
def mend(tmp_path, monkeypatch):
    """Read files, make known changes, and write them to out/. Gives the notes.

    `cells` maps (view, sample, column) to a value; `moves` lists (view, owner, sample that held the row).
    """
    monkeypatch.chdir(tmp_path)

    def mend(*paths, cells=None, moves=(), between=lambda: None, **options):
        given, origins = read_with_origins(*paths, **options)
        ids = list(range(len(given)) if given.sample_ids is None else given.sample_ids)
        matrices = {name: np.array(matrix[:]) for name, matrix in given.items()}
        for view, owner, holder in moves:
            matrices[view][ids.index(owner)] = given[view][ids.index(holder)]
        for (view, sample, column), value in (cells or {}).items():
            v = given.names.index(view)
            j = given.columns[v].index(column)
            if isinstance(value, str):
                value = encode(pd.Series([value]), given.codings[v][j])[0]
            matrices[view][ids.index(sample), j] = value
        moves = [Moves(view, None, *(np.array([ids.index(s)]) for s in pair)) for view, *pair in moves]
        between()
        mended = given.with_matrices(matrices.values())
        return write_mended(given, origins, mended, np.arange(len(given)), moves, tmp_path / "out")

    return mend
