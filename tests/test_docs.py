"""The examples and the manual's snippets run as written, and print what the manual shows.

Each page runs from top to bottom in an empty folder, and its `python` blocks share their variables. A block
fenced as `py` is a sketch, which only has to compile. Of the shell blocks, the examples, `cut` and the
`viewmend` commands run; a command that names a file which the page has not made only has its options checked.
Each line of a `text` block must have been printed by the block before it.
"""

import re
import runpy
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import typer

import viewmend
from viewmend.cli import main
from viewmend.cli.app import app
from viewmend.cli.job import Job

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setattr(sys, "path", sys.path.copy())


def run_shell(block):
    for line in block.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["viewmend", *words]:
                args = [expanded for word in words for expanded in expand(word)]
                assert not has_its_files(*args) or main(args) == 0, line
            case ["python", script] if script.startswith("examples/"):
                runpy.run_path(str(ROOT / script), run_name="__main__")
            case ["cut", *_]:
                print(subprocess.check_output(line, shell=True, text=True))


def expand(word):
    """A shell's braces and stars."""
    if braces := re.fullmatch(r"(.*)\{(.*,.*)\}(.*)", word):
        return [braces[1] + option + braces[3] for option in braces[2].split(",")]
    return sorted(map(str, Path().glob(word) if "*" in word else [])) or [word]


def has_its_files(name, *args):
    """Parse the command, which fails on a wrong option, and say whether its inputs are there."""
    if "--help" in (name, *args) or name == "--version":
        return True
    given = typer.main.get_command(app).commands[name].make_context(name, list(args)).params
    inputs = [*given.get("files", ()), *filter(None, [given.get("model")])]
    return all(Path(path).exists() for path in inputs) and given.get("scheduler") in (None, "local")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    text, variables = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for fence in FENCE.finditer(text):
        (language, block), printed = fence.groups(), capsys.readouterr().out
        if language in ("python", "py"):
            code = compile("\n" * text.count("\n", 0, fence.start(2)) + block, page, "exec")
            if language == "python":
                exec(code, variables)
        elif language == "sh":
            run_shell(block)
        elif language == "text":
            assert set(block.splitlines()) - {"", *printed.splitlines()} == set(), printed


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_option_and_output_file_has_one_row_in_the_reference():
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", REFERENCE, re.MULTILINE))
    rows = Counter(re.findall(r"`([-\w.]+)", first_cells))
    every = typer.main.get_command(app).commands.values()
    flags = {flag for command in every for option in command.params for flag in option.opts if flag[0] == "-"}
    job = Job(Path(), mending={}, annotate=Path("cells.h5mu"))
    names = {*flags, *job.fit_outputs(report=True), *job.predict_outputs(), "summary.json"}
    assert {name: rows[name] for name in names if rows[name] != 1} == {}


def test_every_parameter_is_in_the_reference():
    assert [name for name in viewmend.ViewMend().get_params() if f"`{name}`" not in REFERENCE] == []


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {viewmend.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {viewmend.__version__}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
