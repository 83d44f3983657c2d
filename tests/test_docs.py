"""The examples and the manual's snippets run as written.

Each page runs from top to bottom in an empty folder, and its `python` blocks share their variables. A block
fenced as `py` is a sketch, which only has to compile. Of the shell blocks, the `viewmend` commands run; one
that names a file which the page has not made only has its options checked.
"""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import typer

from viewmend.cli import main
from viewmend.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setattr(sys, "path", sys.path.copy())


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\$ )?(?:\S*/)?viewmend (.*)", line):
            yield [expanded for word in shlex.split(found[1], comments=True) for expanded in expand(word)]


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
def test_page(page):
    text, variables = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for fence in FENCE.finditer(text):
        language, block = fence.groups()
        if language in ("python", "py"):
            code = compile("\n" * text.count("\n", 0, fence.start(2)) + block, page, "exec")
            if language == "python":
                exec(code, variables)
        elif language in ("sh", "bash", "console"):
            for args in commands(block):
                assert not has_its_files(*args) or main(args) == 0, f"viewmend {shlex.join(args)}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", FENCE.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_option_is_in_the_reference():
    text = "".join(
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("command-line.md", "bench.md")
    )
    every = typer.main.get_command(app).commands.values()
    flags = {flag for command in every for option in command.params for flag in option.opts if flag[0] == "-"}
    assert flags - set(re.findall(r"-[\w-]+", text)) == set()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
