"""Imports point one way, and each heavy library has one owner."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import causalcli
from causalcli.cli.main import COMMANDS

PACKAGE = Path(causalcli.__file__).parent
# A layer may import those after it.
LAYERS = [
    *("__main__", "cli", "__init__", "api", "report", "workflows", "results", "model", "diagnostics", "decisions"),
    *("explain", "simulation", "learners", "inference", "designs", "nuisance", "regressors", "predictors", "study"),
    *("tables", "workers", "forks", "serialize", "plain", "arrays", "notices", "options", "declaration", "errors"),
]
OWNERS = {
    "typer": "cli",
    "rich": "cli",
    "distributed": "workers",
    "dask": "workers",
    "matplotlib": "report",
    "jinja2": "report",
    "lightgbm": "regressors",
    "xgboost": "regressors",
}


def imports():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, layer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, layer, [*node.module.split("."), alias.name]) for alias in node.names)


def test_imports_point_down():
    ours = [(path, layer, name[1]) for path, layer, name in imports() if name[0] == "causalcli" and name[1] in LAYERS]
    assert {layer for _, layer, _ in imports()} <= set(LAYERS)
    assert [(path, target) for path, layer, target in ours if LAYERS.index(target) < LAYERS.index(layer)] == []


@pytest.mark.parametrize(("library", "owner"), OWNERS.items())
def test_a_library_is_known_to_one_layer(library, owner):
    assert {layer for _, layer, name in imports() if name[0] == library} <= {owner}


def test_workflows_are_the_commands_and_never_import_each_other():
    modules = {path.stem for path in (PACKAGE / "workflows").iterdir() if not path.name.startswith("_")}
    assert modules == {*COMMANDS, "imitate"}  # It is `simulate --from`.
    for path, layer, name in imports():
        if layer == "workflows" and name[:2] == ["causalcli", "workflows"]:
            assert name[2] == path.relative_to(PACKAGE).parts[1]


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


@pytest.mark.parametrize("script", ["import causalcli; causalcli.fit", "import causalcli.workflows.simulate"])
def test_scikit_learn_is_not_loaded_before_it_is_needed(script):
    subprocess.run([sys.executable, "-c", f"{script}; import sys; sys.exit('sklearn' in sys.modules)"], check=True)
