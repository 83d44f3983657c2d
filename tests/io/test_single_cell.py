import gzip
import pickle

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from viewmend import InputError, read
from viewmend.data.matrix import in_memory, missing_rows
from viewmend.io.scverse import annotate, annotate_file

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

COUNTS = np.random.default_rng(0).poisson(1.0, (12, 5)).astype(np.float32)
CELLS = [f"cell{i}" for i in range(12)]
GENES = ["CD3E", "MS4A1", "LYZ", "CD4", "CD8"]
TYPES = ["Gene Expression"] * 3 + ["Antibody Capture"] * 2


@pytest.fixture
def adata():
    return anndata.AnnData(
        sparse.csr_matrix(np.log1p(COUNTS)),
        obs=pd.DataFrame({"cell_type": pd.Categorical(["T", "B"] * 6)}, CELLS),
        var=pd.DataFrame({"feature_types": TYPES}, GENES),
        layers={"counts": sparse.csc_matrix(COUNTS)},
        obsm={"X_pca": COUNTS[:, :2] - 1},
    )


@pytest.fixture
def mdata(adata):
    return mudata.MuData({"rna": adata[:10, :3].copy(), "adt": adata[[*range(9, 1, -1), 10, 11], 3:].copy()})


@pytest.fixture
def h5mu(tmp_path, mdata):
    mdata.write(tmp_path / "cells.h5mu")
    return tmp_path / "cells.h5mu"


def assert_split(views, values):
    assert (views.names, views.columns) == (["Gene Expression", "Antibody Capture"], [GENES[:3], GENES[3:]])
    assert list(views.sample_ids) == CELLS
    assert_array_equal(sparse.hstack([matrix[:] for matrix in views.matrices]).toarray(), values)


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata_is_split_by_feature_type_and_x_is_left_as_it_is(tmp_path, adata, suffix):
    path = tmp_path / f"cells.{suffix}"
    getattr(adata, f"write_{suffix}")(path)
    assert_split(read(path), np.log1p(COUNTS))
    assert_split(read(path, layer="counts"), COUNTS)
    assert read(path, split_types=False).widths == [5]
    assert read(path, variables="Antibody*").widths == [2]
    assert_array_equal(read(path, obsm="X_pca")["cells"], adata.obsm["X_pca"])
    assert list(read(path, labels="cell_type").labels) == ["T", "B"] * 6


def test_modalities_with_different_cells(h5mu):
    views = read(h5mu)
    assert (views.names, list(views.sample_ids), views.labels) == (["rna", "adt"], CELLS, None)
    assert np.flatnonzero(missing_rows(views["rna"])).tolist() == [10, 11]
    assert_array_equal(views["adt"][2:].toarray(), np.log1p(COUNTS[2:, 3:]))
    assert read(h5mu, variables="adt").shape == (10, 2)


def test_each_modality_has_its_own_layer_or_obsm_entry(h5mu):
    views = read(h5mu, layer="counts", obsm={"rna": "X_pca"})
    assert_array_equal(views["rna"][:10], COUNTS[:10, :2] - 1)
    assert_array_equal(views["adt"][2:].toarray(), COUNTS[2:, 3:])
    with pytest.raises(InputError, match="rna has no layer 'raw'; it has counts"):
        read(h5mu, layer="rna=raw")


def test_labels_from_the_modalities_or_the_whole(tmp_path, mdata):
    mdata.obs["donor"] = [name[-1] > "4" for name in mdata.obs_names]
    mdata.write(path := tmp_path / "a.h5mu")
    assert list(read(path, labels="cell_type").labels) == ["T", "B"] * 6
    assert list(read(path, labels="rna:cell_type").labels[8:]) == ["T", "B", None, None]
    assert list(read(path, labels="donor").labels[4:6]) == ["False", "True"]


def test_a_large_file_stays_on_disk_and_sparse(h5mu, always_lazy):
    matrix = pickle.loads(pickle.dumps(read(h5mu)["adt"]))
    assert not in_memory(matrix)
    assert_array_equal(matrix[np.array([2, 7, 11])].toarray(), np.log1p(COUNTS[[2, 7, 11], 3:]))


def test_kinds_of_gene_are_no_modalities(tmp_path, adata):
    adata.var = pd.DataFrame({"feature_type": ["protein_coding"] * 3 + ["lncRNA"] * 2}, GENES)
    adata.write_h5ad(tmp_path / "a.h5ad")
    assert read(tmp_path / "a.h5ad").widths == [5]


def test_cell_ranger_hdf5(tmp_path):
    stored = sparse.csc_array(COUNTS.T)
    with h5py.File(tmp_path / "filtered.h5", "w") as file:
        group = file.create_group("matrix")
        group.update({part: getattr(stored, part) for part in ("data", "indices", "indptr", "shape")})
        texts = {"barcodes": CELLS, "features/name": GENES, "features/feature_type": TYPES}
        group.update({key: np.array(values, "S") for key, values in texts.items()})
    assert_split(read(tmp_path / "filtered.h5"), COUNTS)


def test_cell_ranger_folder(tmp_path):
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as stream:
        mmwrite(stream, sparse.coo_array(COUNTS.T))
    features = [f"ENSG{j}\t{GENES[j]}\t{TYPES[j]}" for j in range(5)]
    for name, lines in {"barcodes": CELLS, "features": features}.items():
        (tmp_path / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert_split(read(tmp_path), COUNTS)


def test_cell_ranger_peaks(tmp_path):
    mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(COUNTS.T))
    (tmp_path / "barcodes.tsv").write_text("\n".join(CELLS))
    (tmp_path / "peaks.bed").write_text("".join(f"chr1\t{j}00\t{j}99\n" for j in range(1, 6)))
    views = read(tmp_path)
    assert (list(views.sample_ids), views.columns[0][0]) == (CELLS, "chr1:100-199")


def test_each_genome_of_cell_ranger_2_is_a_view(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for genome, genes in {"hg19": slice(3), "mm10": slice(3, 5)}.items():
            stored, group = sparse.csc_array(COUNTS[:, genes].T), file.create_group(genome)
            group.update({part: getattr(stored, part) for part in ("data", "indices", "indptr", "shape")})
            group.update({"barcodes": np.array(CELLS, "S"), "gene_names": np.array(GENES[genes], "S")})
    views = read(tmp_path / "a.h5")
    assert (views.names, views.widths) == (["hg19", "mm10"], [3, 2])
    assert read(tmp_path / "a.h5", variables="mm10").columns == [GENES[3:]]


def test_a_mudata_stacked_by_sample_is_one_view(tmp_path, adata):
    parts = {"first": adata[:7].copy(), "second": adata[7:, ::-1].copy()}
    mudata.MuData(parts, axis=1).write(tmp_path / "a.h5mu")
    views = read(tmp_path / "a.h5mu", labels="cell_type")
    assert (list(views.sample_ids), views.columns, list(views.labels)) == (CELLS, [GENES], ["T", "B"] * 6)
    assert_array_equal(views["a"].toarray(), adata.X.toarray())


RESULTS = (
    np.array(["cell3", "cell0", "cell11"]),
    np.array([1, 0, -1]),
    np.array([0.75, 0.5, 0.0]),
    np.array([[1.0, 0.25], [0.5, 0.0], [0.0, 0.0]]),
    ["rna", "adt"],
    np.array([[1.0, 2.0], [3.0, 4.0], [0.0, 0.0]]),
)


def assert_annotated(data):
    assert data.obs["viewmend"].dropna().to_dict() == {"cell0": "0", "cell3": "1"}
    assert data.obs.loc["cell3", ["viewmend_confidence", "viewmend_clean_adt"]].tolist() == [0.75, 0.25]
    assert_array_equal(
        data.obsm["X_viewmend"][data.obs_names.get_indexer(["cell0", "cell1"])], [[3, 4], [np.nan] * 2]
    )


@pytest.mark.parametrize("kind", ["adata", "mdata"])
def test_annotate_returns_a_copy(request, kind):
    data = request.getfixturevalue(kind)
    assert_annotated(annotate(data, *RESULTS))
    assert "viewmend" not in data.obs
    assert "X_viewmend" not in data.obsm


def test_an_annotated_file_opens_with_scverse(tmp_path, adata, h5mu):
    before = h5mu.read_bytes()
    annotate_file(h5mu, tmp_path / "out.h5mu", *RESULTS)
    assert_annotated(mudata.read_h5mu(tmp_path / "out.h5mu"))
    assert h5mu.read_bytes() == before
    adata.write_h5ad(tmp_path / "a.h5ad")
    annotate_file(tmp_path / "a.h5ad", tmp_path / "out.h5ad", *RESULTS)
    assert_annotated(anndata.read_h5ad(tmp_path / "out.h5ad"))


def test_results_for_other_cells_are_refused(adata):
    with pytest.raises(InputError, match="No cell"):
        annotate(adata, np.array(["x", "y", "z"]), *RESULTS[1:])
