"""A small data set on disk, one finished run on it, and the command line in this process."""

import shutil
from typing import NamedTuple

import pandas as pd
import pytest

from viewmend.cli import main
from viewmend.datasets import corrupt, make_views


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether this was a user's error: non-zero, and at most two lines that hold the words."""
        lines = self.err[self.err.index("error: ") :].splitlines()
        return (
            self.status != 0 and not self.out and len(lines) <= 2 and all(word in self.err for word in words)
        )


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        return Outcome(main([str(arg) for arg in args]), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """rna.csv, protein.csv and lipid.csv of 150 samples in three groups, with classes.csv and corrupted.csv.

    lipid.csv is in reverse order and lacks the last five samples.
    """
    folder = tmp_path_factory.mktemp("data")
    views, mask = corrupt(make_views(150, 3, (24, 20, 16), separation=7, random_state=0), 0.2, random_state=0)
    ids, names = pd.Index([f"s{i:03d}" for i in range(150)], name="sample"), ["rna", "protein", "lipid"]
    for name, matrix in zip(names, views.matrices, strict=True):
        frame = pd.DataFrame(matrix, ids).add_prefix(name)
        (frame[-6::-1] if name == "lipid" else frame).to_csv(folder / f"{name}.csv")
    pd.Series(views.labels, ids, name="class").to_csv(folder / "classes.csv")
    pd.DataFrame(mask, ids, names).to_csv(folder / "corrupted.csv")
    return folder


@pytest.fixture(scope="session")
def files(data):
    return [data / f"{name}.csv" for name in ("rna", "protein", "lipid")]


@pytest.fixture(scope="session")
def fitted(data, files):
    """The results of `cluster --mend`, which tests must not change."""
    args = ["cluster", *files, "--labels", data / "classes.csv", "--mend", "-o", data / "fitted"]
    assert main(list(map(str, args))) == 0
    return data / "fitted"


@pytest.fixture
def earlier(fitted, tmp_path):
    """A copy of those results to write over."""
    return shutil.copytree(fitted, tmp_path / "earlier")
