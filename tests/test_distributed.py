import os

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import NAMES, Toy, blobs, damaged, frames

import viewmend
from viewmend import InputError, Views
from viewmend.distributed import as_dask, connect, write_parquet

N = 600
BLOCK_BYTES = 50 * 13 * 8
BAD = damaged(blobs(N))


@pytest.fixture(scope="module")
def client():
    with connect("local", n_workers=2, threads_per_worker=1) as client:
        yield client


def test_two_workers_give_the_results_of_memory(client, tmp_path, monkeypatch):
    monkeypatch.setattr("viewmend.io.lazy.LAZY_BYTES", 0)
    tables = frames(blobs(N))
    tables["b"] = tables["b"].iloc[:9:-1]
    for name, table in tables.items():
        table.to_parquet(tmp_path / f"{name}.parquet", row_group_size=70)
    views = as_dask(viewmend.read(*(tmp_path / f"{name}.parquet" for name in NAMES)), BLOCK_BYTES)
    model, expected = Toy(max_samples=200).fit(views), Toy(max_samples=200).fit(tables)
    totals = write_parquet(model, views, tmp_path / "out")
    labels = pd.read_parquet(tmp_path / "out" / "labels.parquet")
    assert list(labels) == ["sample", "cluster", "confidence", "clean_a", "clean_b", "clean_c"]
    assert labels["sample"].tolist() == tables["a"].index.tolist()
    assert_array_equal(labels["cluster"], expected.labels_)
    assert_array_equal(labels.iloc[:, 3:], expected.clean_proba_)
    assert len(list((tmp_path / "out" / "labels.parquet").iterdir())) > 5
    assert pd.read_parquet(tmp_path / "out" / "issues.parquet")["sample"].tolist() == [
        f"s{i}" for i in range(10)
    ]
    assert (totals.cluster_sizes, totals.issues) == (dict.fromkeys(range(3), N // 3), {("b", "missing"): 10})
    with pytest.raises(InputError, match="already exists"):
        write_parquet(model, views, tmp_path / "out")


def test_mended_views_are_written_by_the_workers(client, toy_model, tmp_path):
    views = Views([BAD[0], sparse.csr_array(BAD[1]), BAD[2]], NAMES)
    totals = write_parquet(toy_model, as_dask(views, BLOCK_BYTES), tmp_path, mend=True)
    expected, mask = toy_model.mend(views, return_mask=True)
    assert_allclose(pd.read_parquet(tmp_path / "mended" / "a.parquet").iloc[:, 1:], expected["a"], atol=1e-3)
    assert_allclose(
        pd.read_parquet(tmp_path / "mended" / "b.parquet")["value"], expected["b"].data, atol=1e-3
    )
    assert_array_equal(pd.read_parquet(tmp_path / "mended_mask.parquet")[NAMES], mask)
    assert totals.mended_rows == {"a": 2, "b": 2, "c": 1}


def test_a_scheduler_is_reached_by_its_address_and_a_workers_error_comes_back(client, toy_model, tmp_path):
    X = blobs(N)
    X[2][400, 0] = np.inf
    with connect(client.scheduler.address), pytest.raises(InputError, match="row 400"):
        write_parquet(toy_model, as_dask(Views(X, NAMES), BLOCK_BYTES), tmp_path)


def test_a_malformed_address_is_refused_and_leaves_the_default_scheduler():
    with dask.config.set(scheduler="sync"):
        with pytest.raises(InputError, match="No Dask scheduler"), connect("nonsense://"):
            pass
        assert dask.config.get("scheduler") == "sync"


def test_a_worker_that_dies_midway_changes_nothing(client, toy_model, tmp_path):
    values, grave = BAD[0], tmp_path / "died"

    class Fatal:
        """A lazy matrix that ends the first process to read its middle."""

        shape, dtype = values.shape, values.dtype

        def __getitem__(self, rows):
            if rows.start == N // 2 and not grave.exists():
                grave.touch()
                os._exit(1)
            return values[rows]

    before = set(client.run(os.getpid).values())
    totals = write_parquet(toy_model, as_dask(Views([Fatal(), *BAD[1:]], NAMES), BLOCK_BYTES), tmp_path)
    assert len(before - set(client.run(os.getpid).values())) == 1
    labels = pd.read_parquet(tmp_path / "labels.parquet")
    assert labels["sample"].tolist() == list(range(N))
    assert_array_equal(labels["cluster"], toy_model.predict(BAD))
    assert totals.cluster_sizes.total() == N
