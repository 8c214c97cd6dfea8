"""The declared dependencies are the libraries that the source imports. .ci/installs tries them."""

import ast
import re
import sys
import tomllib
from pathlib import Path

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
