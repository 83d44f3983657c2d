import inspect
import subprocess
import sys

import pytest

import viewmend
from viewmend.cli import options

HEAVY = {"numpy", "pandas", "scipy", "sklearn", "torch", "matplotlib"}


@pytest.mark.parametrize(
    ("args", "status"),
    [(["--help"], 0), (["bench", "-h"], 0), (["cluster"], 2), (["cluster", "a.csv", "-k", "x"], 2)],
)
def test_help_and_usage_errors_import_nothing_heavy(args, status):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "viewmend", *args], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert "typer" in imported
    assert not imported & HEAVY


def test_no_arguments_show_the_commands(run):
    assert all(command in run().out for command in ("demo", "cluster", "predict", "inspect", "bench"))
    assert run("--version").out == f"viewmend {viewmend.__version__}\n"


@pytest.mark.parametrize("command", ["cluster", "predict", "inspect", "bench"])
def test_every_option_of_read_is_offered(run, command):
    words = run(command, "--help").out.split()
    keywords = list(inspect.signature(viewmend.read).parameters)[1:]
    keywords.remove("column_types")  # It is the estimator's --type.
    assert [name for name in keywords if "--" + name.replace("_", "-") not in words] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [("5", 5), ("auto", "auto"), ("2-4", range(2, 5)), ("2:4", range(2, 5)), ("3,5", [3, 5])],
)
def test_forms_of_k(text, expected):
    assert options.parse_k(text) == expected


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (["-k", "0"], "-k"),
        (["-k", "5-2"], "5-2"),
        (["--method", "other"], "airmvc"),
        (["--preset", "paper"], "--method airmvc"),
        (["--method", "dealmvc", "--weight", "rna=1"], "--method viewmend"),
        (["--weight", "rna=heavy"], "not a number"),
        (["--kind", "counts"], "VIEW=VALUE"),
        (["--annotate"], "h5mu"),
        (["--nonsense"], "--nonsense"),
        (["-k", "500"], "150 samples"),
        (["--kind", "dna=continuous"], "'dna'"),
        (["--device", "abacus"], "abacus"),
        (["--labels", "tissue"], "tissue"),
        (["nowhere.csv"], "nowhere.csv"),
    ],
)
def test_a_users_error_is_short_and_leaves_nothing(run, files, tmp_path, args, word):
    assert run("cluster", *files, *args).refused(word)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_its_install_command(run, files, fitted, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("predict", fitted / "model.viewmend", *files, "--scheduler", "local").refused(
        "pip install", "[dask]"
    )


def test_inspect_needs_no_pytorch(tmp_path):
    (tmp_path / "a.csv").write_text("id,x,colour\na,1.5,red\nb,2.5,blue\nc,4,red\n")
    command = [sys.executable, "-X", "importtime", "-m", "viewmend", "inspect", tmp_path / "a.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "colour" in done.stdout
    assert not {"torch", "sklearn"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
