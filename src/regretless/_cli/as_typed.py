"""The columns and parts that options name, for every command."""

import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from regretless import losses
from regretless._features.columns import match_names
from regretless._ground.errors import InputError, quoted
from regretless._jobs.parts import part_named
from regretless._readers import Table


def find_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """Columns by name or position, from options that may each list several."""
    found = []
    for text in typed:
        for name in [text] if text in table.names else filter(None, text.split(",")):
            by_position = name.strip().isdecimal() and 1 <= int(name) <= len(table.names)
            if by_position and name not in table.names:
                found.append(table.names[int(name) - 1])
            else:
                found.append(match_columns(table, [name])[name])
    return list(dict.fromkeys(found))


def one_column(table: Table, typed: str) -> str:
    found = find_columns(table, [typed])
    if len(found) != 1:
        raise InputError(f"this option takes one column, not {quoted(typed)}")
    return found[0]


def find_target(table: Table, typed: str | None) -> str:
    if table.sparse_format:  # the format says where the label is
        return "label"
    if typed is None:
        raise InputError("say which column to predict, with --target")
    return one_column(table, typed)


def match_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    try:
        return match_names(names, table.names)
    except InputError as error:
        hint = "" if table.has_header else ". No header was found; if there is one, give --header"
        raise InputError(f"{error}{hint}") from None


def is_named_as_dates(name: str) -> bool:
    return bool(re.search(r"(?i)^day$|(?<![a-z])(?:date(?:time)?|timestamp)(?![a-z])", name))


def parse_part(typed: str | None, family: ModuleType) -> Any:
    """A loss, rule or domain from ``NAME`` or ``NAME:1,2``."""
    if typed is None:
        return None
    name, _, settings = typed.partition(":")
    try:
        values = [float(value) for value in settings.split(",") if value]
    except ValueError:
        raise InputError(f"in {quoted(typed)}, only numbers may follow the colon") from None
    part = part_named(name, family, *values)
    if isinstance(part, losses.VectorLoss):
        raise InputError(f"{quoted(name)} is not a loss of a score, so it cannot learn a column")
    return part
