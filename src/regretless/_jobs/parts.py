"""Losses, rules and domains: by name, as callers give them, and as a model file holds them."""

import copy
from functools import cache
from types import ModuleType
from typing import Any

from regretless import domains, losses, rules
from regretless._ground.errors import InputError, quoted
from regretless._part import Part


@cache
def _parts_of(family: ModuleType) -> dict[str, Any]:
    parts = {own.lower(): getattr(family, own) for own in family.__all__}
    return {own: part for own, part in parts.items() if not part.__abstractmethods__}


def part_named(name: str, family: ModuleType, /, *values: float, **settings: float) -> Any:
    """The built-in loss, rule or domain of this name, in any letter case."""
    parts = _parts_of(family)
    if name.lower() not in parts:
        raise InputError(f"{quoted(name)} is not one of {', '.join(parts)}")
    part = parts[name.lower()]()
    if not (values or settings):
        return part
    if len(values) > len(part.get_params()):
        raise InputError(f"{name} takes these numbers: {', '.join(part.get_params()) or 'none'}")
    return part.set_params(**dict(zip(part.get_params(), values, strict=False)), **settings)


def own_part(part: Any, family: ModuleType, kind: type) -> Any:
    """A copy of a part, so that later changes to the caller's do not reach the model."""
    part = part_named(part, family) if isinstance(part, str) else part
    if kind is losses.Loss and isinstance(part, losses.VectorLoss):
        raise InputError(f"{type(part).__name__} is not a loss of a score. Use it with a Learner")
    if not isinstance(part, kind):
        wanted = f"an instance from {family.__name__}"
        raise InputError(f"{kind.__name__.lower()} must be {wanted}, not {quoted(part)}")
    return copy.copy(part)


def part_to_facts(value: Any) -> Any:
    """A part as JSON. Any other value is left as it is."""
    if not isinstance(value, Part):
        return value
    if not type(value).__module__.startswith("regretless."):
        raise InputError(
            f"a model file holds no code, so it cannot hold your own {type(value).__name__}. "
            "Pickle this model instead"
        )
    settings = {name: v if v is None else float(v) for name, v in value.get_params().items()}
    return {"name": type(value).__name__, "settings": settings}


def with_parts(facts: dict[str, Any]) -> dict[str, Any]:
    """Saved settings, with their loss, rule and domain made again."""
    settings = dict(facts)
    for name, family in (("loss", losses), ("rule", rules), ("domain", domains)):
        if part := settings.get(name):
            settings[name] = part_named(part["name"], family, **part["settings"])
    return settings
