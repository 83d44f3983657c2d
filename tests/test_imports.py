"""Imports run one way: a part of the package uses only the parts below it."""

import ast
from pathlib import Path

import pytest

import viewmend

PACKAGE = Path(viewmend.__file__).parent
LAYERS = [
    {"errors"},
    {"data"},
    {"prepare", "io", "metrics", "datasets"},
    {"detect"},
    {"cluster", "mend"},
    {"training"},
    {"estimators"},
    {"report", "distributed"},
    {"plot"},
    {"bench"},
    {"cli"},
    {"__main__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
MODULES = sorted(
    path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"
)


def imported_names(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", sorted({module.parts[0].removesuffix(".py") for module in MODULES}))
def test_imports_point_down(part):
    allowed = {part, "__version__", *(other for other in LEVEL if LEVEL[other] < LEVEL[part])}
    if part == "cli":
        allowed |= {"", *viewmend.__all__}
    upward = [
        f"{module} imports {name}"
        for module in MODULES
        if module.parts[0].removesuffix(".py") == part
        for name in imported_names(module)
        if name.split(".")[0] == "viewmend" and f"{name}.".split(".")[1] not in allowed
    ]
    assert upward == []


def test_no_private_part_of_scikit_learn_is_imported():
    names = [name for module in MODULES for name in imported_names(module) if name.startswith("sklearn.")]
    assert names
    assert [name for name in names if "._" in name] == []
