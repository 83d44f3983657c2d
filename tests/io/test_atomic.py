import pytest

from viewmend import InputError
from viewmend.io.atomic import atomic_file, atomic_outputs


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*")}


def write(folder, text, force=False, failure=None):
    with atomic_outputs(folder, force) as staging:
        (staging / "parts").mkdir()
        (staging / "parts" / text).write_text(text)
        (staging / "labels").write_text(text)
        if failure:
            raise failure


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_nothing_behind(tmp_path, failure):
    with pytest.raises(failure):
        write(tmp_path / "deep" / "out", "new", failure=failure)
    assert contents(tmp_path) == {}


def test_earlier_results_stay_unless_forced(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "notes").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--force"):
        write(tmp_path, "new")
    with pytest.raises(OSError, match="full"):
        write(tmp_path, "new", force=True, failure=OSError("full"))
    assert contents(tmp_path) == before
    write(tmp_path, "new", force=True)
    assert contents(tmp_path) == before | {"labels": "new", "parts/new": "new"}


def test_a_file_appears_only_when_complete(tmp_path):
    with atomic_file(tmp_path / "model") as temporary:
        temporary.write_text("whole")
        assert not (tmp_path / "model").exists()
    assert contents(tmp_path) == {"model": "whole"}


def test_a_file_never_replaces_a_folder(tmp_path):
    with pytest.raises(InputError, match="is a folder"), atomic_file(tmp_path, force=True):
        pass
