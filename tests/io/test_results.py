import json
from pathlib import Path

import pytest

from viewmend import InputError
from viewmend.io.results import results_folder


def write(results, names, text):
    for name in names:
        (results.path / name).parent.mkdir(exist_ok=True)
        (results.path / name).write_text(text)


def run(folder, names, text, force=False, inputs=()):
    with results_folder(folder, "test", [Path(name).parts[0] for name in names], inputs, force) as results:
        write(results, names, text)


def entries(folder):
    return sorted(path.name for path in folder.iterdir())


def listed(folder):
    return json.loads((folder / "summary.json").read_text())["files"]


def test_a_kill_at_any_move_finds_the_users_files_in_place_and_no_summary_of_a_mixture(tmp_path, monkeypatch):
    names, replace, states = ["labels.csv", "mended/a.csv", "z.csv"], Path.replace, []
    run(tmp_path, names, "old")
    (tmp_path / "mended/mine.csv").write_text("mine")

    def watched(source, target):
        replace(source, target)
        texts = {(tmp_path / name).exists() and (tmp_path / name).read_text() for name in names}
        mine, summary = (tmp_path / "mended/mine.csv").exists(), (tmp_path / "summary.json").exists()
        states.append(mine and (not summary or texts == {"new"}))

    monkeypatch.setattr(Path, "replace", watched)
    run(tmp_path, names, "new", force=True)
    assert states == [True] * 8


def test_of_two_overlapping_runs_the_later_is_refused_or_replaces_all_of_the_earlier(tmp_path):
    def overlap(folder, force):
        with results_folder(folder, "test", ["labels.csv"], [], force) as results:
            run(folder, ["labels.csv", "mended/a.csv"], "quick")
            write(results, ["labels.csv"], "slow")

    with pytest.raises(InputError, match="--force"):
        overlap(tmp_path / "a", force=False)
    assert (tmp_path / "a/labels.csv").read_text() == "quick"
    overlap(tmp_path / "b", force=True)
    assert entries(tmp_path / "b") == listed(tmp_path / "b") == ["labels.csv", "summary.json"]


def test_no_file_moves_while_another_run_moves_its_own(tmp_path, monkeypatch):
    replace = Path.replace

    def meanwhile(source, target):
        monkeypatch.setattr(Path, "replace", replace)
        with pytest.raises(OSError, match="lock"):
            run(tmp_path, ["other.csv"], "second", force=True)
        replace(source, target)

    monkeypatch.setattr("viewmend.io.results._LOCK_SECONDS", 0)
    monkeypatch.setattr(Path, "replace", meanwhile)
    run(tmp_path, ["labels.csv"], "first")
    assert entries(tmp_path) == ["labels.csv", "summary.json"]


@pytest.mark.parametrize("loop", ["out", "out/mended"])
def test_a_loop_of_links_is_refused_before_the_work(tmp_path, loop):
    (tmp_path / loop).parent.mkdir(exist_ok=True)
    (tmp_path / loop).symlink_to(tmp_path / loop)
    with pytest.raises(InputError, match="not a folder"):
        results_folder(tmp_path / "out", "test", ["mended"], [tmp_path / "a.csv"], True).__enter__()


def test_nothing_is_removed_through_a_link(tmp_path):
    run(tmp_path / "out", ["mended/a.csv"], "old")
    (tmp_path / "out/mended").rename(tmp_path / "kept")
    (tmp_path / "out/mended").symlink_to(tmp_path / "kept")
    run(tmp_path / "out", ["labels.csv"], "new", force=True)
    assert (tmp_path / "kept/a.csv").read_text() == "old"
