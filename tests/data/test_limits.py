import pytest

from viewmend import InputError
from viewmend.data import limits


@pytest.fixture
def megabyte(tmp_path):
    path = tmp_path / "a.npz"
    path.write_bytes(bytes(2**20))
    return path


def test_a_file_may_declare_only_so_many_times_its_size(megabyte):
    limits.check_declared(megabyte, limits.MAX_EXPANSION * 2**20)
    with pytest.raises(InputError, match=r"a\.npz declares 2,001 MiB of data in 1,048,576 bytes"):
        limits.check_declared(megabyte, (limits.MAX_EXPANSION + 1) * 2**20, lazy=True)


def test_empty_samples_take_memory_too(megabyte):
    with pytest.raises(InputError, match="MiB of data"):
        limits.check_declared(megabyte, samples=limits.MAX_SAMPLES)
    with pytest.raises(InputError, match="100,000,001 samples"):
        limits.check_declared(megabyte, samples=limits.MAX_SAMPLES + 1)


def test_only_what_is_loaded_whole_has_a_fixed_limit(megabyte, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECLARED_BYTES", 2**30)
    limits.check_declared(megabyte, 2**30 + 1, lazy=True)
    with pytest.raises(InputError, match="loaded whole is 1 GiB"):
        limits.check_declared(megabyte, 2**30 + 1)
