"""What a command may and may not do to the files that are already there."""

import errno
import json
import signal
from pathlib import Path

import pytest

from viewmend.cli.job import Job
from viewmend.io.results import Results


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def predict(run, fitted, files):
    return lambda *args: run("predict", fitted / "model.viewmend", *files, *args)


@pytest.mark.parametrize("command", ["cluster", "demo"])
def test_earlier_results_are_refused_before_fitting(run, files, earlier, monkeypatch, command):
    before = contents(earlier)
    monkeypatch.setattr(Job, "fit", lambda *_, **__: pytest.fail("fitted"))
    args = [command, *(files if command == "cluster" else []), "-o", earlier]
    assert run(*args).refused("--force")
    with pytest.raises(pytest.fail.Exception, match="fitted"):
        run(*args, "--force")
    assert contents(earlier) == before


def test_a_loop_of_links_is_a_plain_error(run, files, tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    assert run("cluster", "loop.csv").refused("loop.csv")
    assert run("cluster", *files, "-o", "loop.csv/out").refused("loop.csv")
    assert run("predict", "loop.csv", *files).refused("loop.csv")


def test_a_file_in_the_folders_place_is_refused(run, files, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert run("cluster", *files, "-o", "taken/out", "--force").refused("taken")


def test_force_removes_our_stale_files_and_keeps_the_users(predict, earlier):
    for name in ("notes.txt", "mended/mine.csv"):
        (earlier / name).write_text("mine")
    assert predict("-o", earlier, "--force").status == 0
    assert set(contents(earlier)) == {
        "labels.csv",
        "levels.csv",
        "novelty.csv",
        "issues.csv",
        "cell_issues.csv",
        "summary.json",
        "notes.txt",
        "mended",
        "mended/mine.csv",
    }
    assert predict("-o", earlier, "--force", "--mend").status == 0
    assert (earlier / "mended/mine.csv").read_text() == "mine"
    assert "mended/mine.csv" not in json.loads((earlier / "summary.json").read_text())["files"]


def test_a_summary_cannot_list_files_outside_its_folder(predict, earlier, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    listed = ["../mine.txt", str(tmp_path / "mine.txt"), "", "."]
    (earlier / "summary.json").write_text(json.dumps({"command": "cluster", "files": listed}))
    assert predict("-o", earlier, "--force").status == 0
    assert (tmp_path / "mine.txt").exists()
    assert (earlier / "report.html").exists()


def test_inputs_survive_force(run, earlier):
    model, mended = earlier / "model.viewmend", earlier / "mended/rna.csv"
    before = contents(earlier)
    assert run("predict", model, mended, "-o", earlier, "--force", "--mend").refused("overwrite the input")
    assert run("cluster", mended, "--labels", earlier / "labels.csv", "-o", earlier, "--force").refused(
        "labels.csv"
    )
    assert run("predict", model, mended, "-o", earlier, "--force").status == 0
    assert all(contents(earlier)[name] == before[name] for name in ("model.viewmend", "mended/rna.csv"))


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("accident", "status", "message"),
    [
        (disk_full, 1, "error: No space left on device\n"),
        (lambda *_: signal.raise_signal(signal.SIGTERM), 130, "Interrupted.\n"),
    ],
)
def test_an_accident_while_writing_changes_nothing(
    predict, earlier, tmp_path, monkeypatch, accident, status, message
):
    before = contents(tmp_path)
    monkeypatch.setattr(Results, "write_issues", accident)
    for folder in (earlier, "new/folder"):
        assert predict("-o", folder, "--force", "-q") == (status, "", message)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", [0, 3, 8])
def test_ctrl_c_while_files_move_into_place_is_undone(predict, earlier, monkeypatch, moves):
    before, replace, left = contents(earlier), Path.replace, iter(range(moves, -99, -1))

    def interrupted(self, target):
        replace(self, target)
        if next(left) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    assert predict("-o", earlier, "--force").status == 130
    assert contents(earlier) == before
