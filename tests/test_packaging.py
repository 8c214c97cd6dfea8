"""The package as installed: its dependencies, which .ci/installs tries, and its public names."""

import ast
import inspect
import re
import sys
import tomllib
from pathlib import Path

import regretless as rl

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOR_DEVELOPERS = {"bench", "lint", "test"}


def imported():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def modules(needs):
    """``a[b]>=1`` brings the modules ``a`` and ``b``."""
    assert all(">=" in need for need in needs)
    names = " ".join(need.partition(">=")[0] for need in needs)
    return set(re.findall(r"\w+", names.replace("scikit-learn", "sklearn").replace("-", "_")))


def test_every_import_is_declared_with_a_lower_bound_and_every_dependency_is_imported():
    extras = PROJECT["optional-dependencies"]
    optional = modules([need for name in extras.keys() - FOR_DEVELOPERS for need in extras[name]])
    tops = {name.split(".")[0] for name in imported()} - sys.stdlib_module_names - {"regretless"}
    assert tops - optional == modules(PROJECT["dependencies"])


def test_every_public_signature_can_be_inspected():
    """Annotations are evaluated only now, so a name that only type checkers import would fail."""
    exported = [getattr(rl, name) for name in rl.__all__]
    exported += [getattr(m, name) for m in filter(inspect.ismodule, exported) for name in m.__all__]
    methods = [
        member
        for own in filter(inspect.isclass, exported)
        for name, member in inspect.getmembers(own, inspect.isfunction)
        if name == "__init__" or not name.startswith("_")
    ]
    functions = [*filter(inspect.isfunction, exported), *methods]
    assert len(list(map(inspect.signature, functions))) > 500
