"""The options of ``learn``, and what they mean for one table."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from regretless._cli.as_typed import (
    find_columns,
    one_column,
)
from regretless._features.columns import CALENDAR
from regretless._features.recipe import Recipe
from regretless._ground.errors import InputError
from regretless._readers import Kind, Table


class Request(NamedTuple):
    """The options of ``learn``, as typed."""

    target: str | None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    classes: Sequence[str] = ()
    task: Any = None
    loss: str | None = None
    rule: str | None = None
    domain: str | None = None
    l2: float | None = None
    l1: float | None = None
    text: Sequence[str] = ()
    interact: Sequence[str] = ()
    bins: int | None = None
    by: str | None = None
    delay: str | None = None
    time: str | None = None
    hash_bits: int | None = None
    weight: str | None = None
    exposure: str | None = None
    date_order: str | None = None


def recipe_of(table: Table, request: Request, target: str) -> Recipe:
    def column(typed: str) -> str:
        is_part_of_date = typed not in table.names and typed.rpartition(".")[2] in CALENDAR["ymd"]
        return typed if is_part_of_date else one_column(table, typed)

    pairs: Any = "all"
    if list(request.interact) != ["all"]:
        listed = [
            p
            for text in request.interact
            for p in (text.split(",") if re.search("[:*]", text) else [text])
        ]
        pairs = [[column(name) for name in re.split("[:*,]", pair)] for pair in listed]
    by, time = (typed and one_column(table, typed) for typed in (request.by, request.time))
    categorical = [name for name in find_columns(table, request.categorical) if name != target]
    text = find_columns(table, request.text)
    recipe = Recipe.of(categorical, text, pairs, request.bins, by, time, request.date_order)
    if table.sparse_format and (recipe != Recipe() or request.weight or request.exposure):
        raise InputError("options that name columns or make features are not for sparse files")
    return recipe


def roles_of(table: Table, request: Request, stored: dict[str, str]) -> dict[str, str]:
    typed = {role: getattr(request, role) or stored.get(role) for role in ("weight", "exposure")}
    return {role: one_column(table, name) for role, name in typed.items() if name}


def delay_of(request: Request) -> float | str:
    is_number = request.delay and re.fullmatch(r"\d+\.?\d*", request.delay)
    return float(request.delay or 0) if is_number else request.delay or 0


def classes_of(request: Request, kind: Kind) -> list[Any] | None:
    labels = [label.strip() for text in request.classes for label in text.split(",")]
    try:
        return ([int(label) for label in labels] if kind == "number" else labels) or None
    except ValueError:
        raise InputError("the target is numeric, so --classes must be whole numbers") from None


def find_ignored(table: Table, request: Request) -> list[str]:
    if table.sparse_format and (request.ignore or request.categorical):
        raise InputError("--ignore and --categorical are for tables, and this file is sparse")
    table.allow(
        [name for text in request.ignore for name in text.split(",") if not name.isdecimal()]
    )
    return find_columns(table, request.ignore)
