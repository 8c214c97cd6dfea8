"""Which job a model file holds."""

from importlib import import_module
from typing import Any

from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Arrays

# Imported only when asked for, so that opening one kind does not pay for the others.
_HOMES = {
    "supervised": ("supervised.job", "Supervised"),
    "detector": ("detect.job", "Detection"),
    "learner": ("convex.learner", "Learner"),
    "blend": ("blend.blender", "Blender"),
    "portfolio": ("portfolio.portfolio", "Portfolio"),
    "bandit": ("bandit.bandit", "Bandit"),
}


def job_from_archive(facts: dict[str, Any], arrays: Arrays) -> Any:
    """For ``archive.read``."""
    if facts["kind"] not in _HOMES:
        raise InputError(f"this regretless knows no model of the kind {quoted(facts['kind'])}")
    module, name = _HOMES[facts["kind"]]
    return getattr(import_module(f"regretless._jobs.{module}"), name).from_archive(facts, arrays)
