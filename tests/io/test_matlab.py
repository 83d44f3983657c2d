import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from viewmend import InputError, read
from viewmend.data.matrix import missing_rows, to_dense

N = 30
RNG = np.random.default_rng(0)
A, B, SQUARE = RNG.random((N, 4)), RNG.random((N, 50)), RNG.random((N, N))
Y = np.arange(N) % 3 + 1
HOT = np.eye(3)[Y - 1]


def cell(*items):
    array = np.empty(len(items), dtype=object)
    for i, item in enumerate(items):
        array[i] = item
    return array


@pytest.fixture
def save(tmp_path):
    def save(variables):
        savemat(tmp_path / "set.mat", variables, do_compression=True)
        return tmp_path / "set.mat"

    return save


LAYOUTS = {
    "cell": {"X": cell(A, B), "Y": Y},
    "column cell": {"fea": cell(A, B)[:, None], "gt": Y[:, None]},
    "transposed sparse, labels a view": {"data": cell(sparse.csc_array(A.T), B.T), "truelabel": cell(Y, Y)},
    "label columns": {"X": cell(A, B), "y0": np.c_[Y, Y]},
    "numbered, features by samples": {"X2": B.T, "X1": A.T, "truth": Y, "sigma": 0.5},
    "freely named, mixed orientation": {"colour": A, "texture": B.T, "species": Y},
    "struct": {"set": {"left": A, "right": B, "labels": Y}},
    "cell in a struct": {"set": {"views": cell(A, B), "gnd": Y}},
    "cell of structs": {"views": cell({"data": A, "name": "a"}, {"data": B, "name": "b"}), "Y": Y},
    "labels inside the cell": {"all": cell(A, B, Y)},
    "images": {"X1": A.reshape(N, 2, 2, 1), "X2": B.reshape(N, 5, 10, 1), "Y": Y},
    "images, samples last": {"X": cell(A.T.reshape(2, 2, N), B.T.reshape(5, 10, N)), "Y": Y},
    "one-hot": {"X": cell(A, B), "Y": HOT.T},
    "one-hot under any name": {"X1": A, "X2": B, "C": HOT},
    "text labels": {"X": cell(A, B), "kind": cell(*(f"class {y}" for y in Y))},
    "copies beside the cell": {"X": cell(A, B), "Y": Y, "first": A, "joined": np.c_[A, B]},
    "splits and seeds": {
        "X": cell(A, B),
        "Y": Y,
        "train": np.ones((15, 10)),
        "seed": {"state": np.arange(99)},
    },
    "a cell of folds beside named views": {"a": A, "b": B, "Y": Y, "folds": cell(*np.ones((2, N, 2)))},
    "class names as many as columns": {"X": cell(A, B), "Y": Y, "class_names": cell(*"abcd")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(save, layout):
    views = read(save(LAYOUTS[layout]))
    assert views.widths == [4, 50]
    assert_array_equal(np.hstack([to_dense(matrix) for matrix in views.matrices]), np.c_[A, B])
    assert_array_equal(np.unique(views.labels, return_inverse=True)[1], Y - 1)
    assert any("--variables" in note for note in views.notes)


def test_sparse_stays_sparse_and_a_square_view_follows_the_others(save):
    views = read(save({"X": cell(sparse.csc_array(SQUARE.T), B.T), "Y": Y}))
    assert isinstance(views["view1"], sparse.csr_array)
    assert_array_equal(views["view1"].toarray(), SQUARE)


def test_a_view_of_one_column_survives_squeezing(save):
    assert read(save({"X": cell(A[:, :1], B), "Y": Y})).widths == [1, 50]


def test_without_labels_the_shared_length_is_the_samples(save):
    views = read(save({"X": A.T, "Y": B.T}))
    assert (views.shape, views.labels, views.names) == ((N, 54), None, ["X", "Y"])


def test_several_classes_a_sample_give_no_labels_and_no_view(save):
    views = read(save({"a": A, "b": B, "label": np.maximum(HOT, HOT[::-1])}))
    assert (views.widths, views.labels) == ([4, 50], None)


def test_names_and_ids(save):
    ids = [f"s{i}" for i in range(N)]
    views = read(save({"X": cell(A, B), "view_names": cell("shape", "hue"), "sample_ids": cell(*ids)}))
    assert (views.names, list(views.sample_ids)) == (["shape", "hue"], ids)


@pytest.mark.parametrize("absent_is", [0, 1])
def test_a_mask_marks_zero_filled_rows_as_missing(save, absent_is):
    absent = np.c_[Y == 1, Y == 2] & (np.arange(N) < 12)[:, None]
    path = save({"V1": A * ~absent[:, :1], "V2": B * ~absent[:, 1:], "ind": absent == absent_is, "label": Y})
    assert_array_equal(np.transpose([missing_rows(matrix) for matrix in read(path).matrices]), absent)
    assert not missing_rows(read(path, mask="none").matrices[0]).any()


def test_a_mask_over_rows_with_data_is_applied_only_when_asked(save):
    path = save({"X": cell(A, B), "Y": Y, "keep": np.c_[Y != 1, Y != 2]})
    assert not missing_rows(read(path)["view1"]).any()
    assert_array_equal(missing_rows(read(path, mask="keep")["view1"]), Y == 1)


@pytest.mark.parametrize("tests", [12, N])
def test_training_and_test_sets_need_a_choice(save, tests):
    path = save(
        {"I_tr": A, "T_tr": B, "L_tr": HOT, "I_te": A[:tests], "T_te": B[:tests], "L_te": HOT[:tests]}
    )
    with pytest.raises(InputError, match=rf"(?s)I_tr \(30x4\).*I_te \({tests}x4\).*--variables"):
        read(path)
    views = read(path, variables="[IT]_te", labels="L_te")
    assert (views.names, len(views), len(set(views.labels))) == (["I_te", "T_te"], tests, 3)


def test_overrides(save):
    path = save({"X": cell(A, A), "Y": Y, "coarse": Y > 1, "extra": B})
    assert read(path, variables=["extra", "X{2}"]).widths == [50, 4]
    assert set(read(path, labels="coarse").labels) == {0, 1}
    assert read(path, labels="none").labels is None
    assert read(path, transpose=True).shape == (4, 2 * N)
    with pytest.raises(InputError, match="does not give a class"):
        read(path, labels="extra")


def test_junk_at_the_end_is_ignored_but_a_cut_is_not(save):
    path = save(LAYOUTS["cell"])
    content = path.read_bytes()
    path.write_bytes(content + bytes(range(100, 200)))
    assert read(path).widths == [4, 50]
    path.write_bytes(content[:-20])
    with pytest.raises(InputError, match=r"set\.mat is cut off"):
        read(path)


def test_a_huge_declared_matrix_is_refused(tmp_path):
    path = tmp_path / "set.mat"
    savemat(path, {"X": A})
    path.write_bytes(path.read_bytes().replace(struct.pack("<ii", N, 4), struct.pack("<ii", 10**6, 10**6)))
    with pytest.raises(InputError, match=r"set\.mat declares"):
        read(path)


def test_version_7_3(tmp_path):
    path = tmp_path / "set.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {"#refs#/a": A, "#refs#/b": B, "Y": Y[:, None] * 1.0}.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
        links = [[file["#refs#/a"].ref], [file["#refs#/b"].ref]]
        file.create_dataset("X", data=links, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    views = read(path)
    assert_array_equal(np.hstack(views.matrices), np.c_[A, B])
    assert_array_equal(views.labels, Y)
