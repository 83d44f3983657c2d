import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from fixtures.make_fixtures import pack, results
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from scipy import sparse
from toy import Toy, blobs, damaged, frames

import viewmend
from viewmend import InputError
from viewmend.data.stored import PARTS, stored
from viewmend.estimators import format1
from viewmend.io.model_file import FORMAT_VERSION, checksum, read_model_file, write_model_file
from viewmend.training.networks.blocks import ViewMLP

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = sorted(set(FIXTURES.glob("*/*.viewmend")) - set(FIXTURES.glob("format1/[A-Z]*")))
CPU = torch.device("cpu")


@pytest.fixture
def saved(toy_model, tmp_path):
    toy_model.save(tmp_path / "model.viewmend")
    return tmp_path / "model.viewmend"


def rewrite(path, old="", new="", **changes):
    """Edit a file's manifest or stamp, and give it a checksum that fits."""
    with safe_open(path, "pt") as file:
        stamp = json.loads(file.metadata()["viewmend"])
    tensors = safetensors.torch.load(path.read_bytes())
    manifest = tensors["manifest"].numpy().tobytes().decode()
    assert old in manifest
    tensors["manifest"] = torch.tensor(list(manifest.replace(old, new).encode()), dtype=torch.uint8)
    stamp |= {"sha256": checksum(tensors), **changes}
    path.write_bytes(safetensors.torch.save(tensors, {"viewmend": json.dumps(stamp)}))


def test_a_loaded_model_does_what_the_saved_one_did(toy_model, saved):
    loaded, X = viewmend.load(saved), frames(damaged(blobs()))
    assert loaded.get_params() == toy_model.get_params()
    for name in ("n_clusters_", "view_names_", "view_kinds_", "history_", "k_scores_", "n_features_in_"):
        assert getattr(loaded, name) == getattr(toy_model, name)
    assert_array_equal(loaded.transform(X), toy_model.transform(X))
    assert loaded.find_issues(X).equals(toy_model.find_issues(X))
    assert loaded.mend(X)["a"].equals(toy_model.mend(X)["a"])
    assert not hasattr(loaded, "labels_")
    with pytest.raises(InputError, match="lacks the column 'a0'"):
        loaded.predict({"a": X["a"].iloc[:, 1:]})


def test_the_file_holds_no_sample_ids_and_does_not_grow_with_the_samples(tmp_path):
    sizes = []
    for n in (600, 6000):
        ids = [f"patient{i}" for i in range(n)]
        Toy(max_samples=300).fit(viewmend.Views(blobs(n), sample_ids=ids)).save(tmp_path / "model")
        assert b"patient" not in (tmp_path / "model").read_bytes()
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_awkward_parameters_survive(tmp_path):
    kept = {
        "n_clusters": range(2, 4),
        "view_columns": {"a": slice(None, 6), "b": (6, 7), "c": range(8, 13)},
        "view_kinds": {0: None},
        "max_samples": np.int64(100),
    }
    X = np.hstack(blobs())
    model = Toy(**kept, callback=lambda *_: None, random_state=np.random.default_rng(0)).fit(X)
    model.save(tmp_path / "model")
    loaded = viewmend.load(tmp_path / "model")
    assert loaded.get_params() == {**kept, "callback": None, "random_state": None, "device": "cpu"}
    assert_array_equal(loaded.predict(X), model.labels_)


def test_every_kind_of_value_comes_back_and_no_random_number_is_drawn(tmp_path):
    network = ViewMLP(2, [3, 4], torch.Generator().manual_seed(0))
    tensors = [torch.ones(2, 3).T.bfloat16(), torch.tensor(1.5), torch.empty(0, 2), torch.tensor([True])]
    arrays = [np.arange(6, dtype=np.uint16)[::-2], np.array(2.5), np.array([True])]
    plain = {1: (None, float("inf")), "tensor": {"object": "text"}}
    write_model_file(tmp_path / "file", [network, tensors, arrays, sparse.eye_array(2, format="csr"), plain])
    state = torch.get_rng_state()
    loaded = read_model_file(tmp_path / "file", CPU)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(loaded[0](torch.ones(2, 1, 3)), network(torch.ones(2, 1, 3)))
    torch.testing.assert_close(loaded[1], tensors, rtol=0, atol=0)
    for new, old in zip(loaded[2], arrays, strict=True):
        assert_array_equal(new, old, strict=True)
    assert_array_equal(loaded[3].toarray(), np.eye(2))
    assert loaded[4] == plain


def test_a_shared_array_is_stored_once(tmp_path):
    weights = torch.arange(10_000.0)
    write_model_file(tmp_path / "file", [weights, weights])
    assert (tmp_path / "file").stat().st_size < 1.1 * weights.nbytes


def test_tensors_and_networks_go_to_the_device_asked_for(tmp_path):
    write_model_file(tmp_path / "file", [ViewMLP(1, [2, 2]), torch.ones(1)])
    network, tensor = read_model_file(tmp_path / "file", torch.device("meta"))
    assert tensor.is_meta
    assert all(weight.is_meta for weight in network.parameters())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:100], "truncated"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: b"", "not a viewmend model file"),
        (lambda data: b"sample,cluster\n" * 9, "not a viewmend model file"),
        (lambda data: pickle.dumps({"model": 1}), "not a viewmend model file"),
        (lambda data: safetensors.torch.save({"x": torch.ones(1)}), "safetensors file, but not"),
    ],
)
def test_a_truncated_or_foreign_file_is_refused(saved, spoil, message):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(InputError, match=rf"model\.viewmend.*{message}"):
        viewmend.load(saved)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": FORMAT_VERSION + 1}, "Upgrade viewmend"),
        ({"format": "one"}, "damaged"),
        ({"old": '"ToyModel"', "new": '"Path"'}, "holds a part of the kind 'Path', which is unknown"),
        (
            {"old": f'"layout",{PARTS["layout"].version},', "new": '"layout",99,'},
            "holds version 99 of the part 'layout'.*Upgrade viewmend",
        ),
        ({"old": '"ToyModel"', "new": '"view_mlp"'}, "damaged"),
        ({"old": '"Toy"', "new": '"KMeans"'}, "'KMeans', which is unknown"),
        ({"old": '"array"', "new": '"pickle"'}, "unknown type 'pickle'"),
        ({"old": "[6,4,3]", "new": "[6,4,5]"}, "damaged"),
        ({"old": '"reach"', "new": '"other"'}, "damaged"),
    ],
)
def test_a_newer_or_edited_file_is_refused(saved, edit, message):
    rewrite(saved, **edit)
    with pytest.raises(InputError, match=message):
        viewmend.load(saved)


def test_a_network_that_claims_a_huge_size_is_refused_without_being_built(tmp_path):
    write_model_file(tmp_path / "file", ViewMLP(1, [2, 2]))
    rewrite(tmp_path / "file", "[2,2]", "[1000000,1000000]")
    with pytest.raises(InputError, match="sizes that it declares"):
        read_model_file(tmp_path / "file", CPU)


def test_a_full_disk_leaves_the_earlier_file(toy_model, saved, monkeypatch):
    def fill_up(path, data):
        path.write_text("half")
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        toy_model.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


@pytest.mark.parametrize("method", ["AIRMVC", "DealMVC", "ViewMend"])
def test_format_1_files_of_the_default_settings_still_predict_the_same(method):
    path = FIXTURES / "format1" / f"{method}.viewmend"
    model, expected = viewmend.load(path), dict(np.load(path.with_suffix(".npz")))
    X = [expected["first"], expected["second"]]
    assert type(model).__name__ == method
    assert_array_equal(model.predict(X), expected["labels"])
    assert_allclose(model.predict_proba(X), expected["proba"], atol=1e-3)
    assert_allclose(model.predict_clean_proba(X), expected["clean_proba"], atol=1e-3)
    assert_allclose(np.hstack(model.mend(X)), expected["mended"], atol=1e-2)


def assert_same_results(model, path):
    expected = dict(np.load(path.with_suffix(".npz")))
    X = pack([expected.pop(f"arr_{view}") for view in range(3)], str(expected.pop("form")))
    found = results(model, X)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            assert_allclose(found[name], values, rtol=1e-3, atol=1e-3, err_msg=name)
        else:
            assert_array_equal(found[name], values, err_msg=name)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_committed_file_gives_the_same_results_also_once_saved_again(path, tmp_path):
    model = viewmend.load(path)
    assert_same_results(model, path)
    model.save(tmp_path / "again")
    again = viewmend.load(tmp_path / "again")
    assert_same_results(again, path)
    assert again.get_params() == model.get_params()


@pytest.mark.parametrize("case", ["table", "sparse"])
def test_the_committed_files_notice_a_changed_fingerprint(case, monkeypatch):
    path, fingerprints = FIXTURES / "format1" / f"{case}.viewmend", format1.fingerprints
    monkeypatch.setattr(format1, "fingerprints", lambda matrix: 3 * fingerprints(matrix))
    with pytest.raises(AssertionError):
        assert_same_results(viewmend.load(path), path)


def test_a_format_1_file_of_a_method_of_ones_own_opens():
    model = viewmend.load(FIXTURES / "format1" / "Toy.viewmend")
    assert type(model) is Toy
    assert_array_equal(model.predict(frames(blobs(seed=1))), np.arange(90) % 3)


def test_a_part_may_be_renamed_and_may_gain_a_field(tmp_path, monkeypatch):
    monkeypatch.setitem(PARTS, "ruler", None)  # so that the kind is forgotten afterwards
    del PARTS["ruler"]

    @stored("ruler", 1, "length")
    @dataclass
    class Before:
        size: int

    write_model_file(tmp_path / "file", Before(3))

    @stored("ruler", 2, "length unit")
    @dataclass
    class After:
        extent: int
        unit: str = "cm"

    assert read_model_file(tmp_path / "file", CPU) == After(3, "cm")
