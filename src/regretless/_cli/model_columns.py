"""How to read a file for a saved model, from that model's record of the file it learnt."""

from typing import Any

from regretless._cli.as_typed import match_columns
from regretless._ground.errors import InputError, quoted
from regretless._jobs.supervised.job import Supervised
from regretless._readers import Kind, Table
from regretless._readers.sparse import TITLES


def model_kinds(table: Table, model: Supervised) -> dict[str, Kind]:
    """The table's names for a model's columns, with their stored kinds."""
    require_sound(model.source)
    columns = model.encoder.columns
    if columns is None:
        raise InputError("this model has learnt nothing, so it has no columns")
    form = "libsvm" if columns.matrix_width else model.source.get("format")
    if form != table.sparse_format:
        needed, given = (TITLES.get(own or "", "a table") for own in (form, table.sparse_format))
        raise InputError(f"this model reads {needed}, and the file is {given}. See --format")
    if form:
        return sparse_kinds(table)
    if any(name.casefold() in map(str.casefold, table.names) for name in columns.names):
        table.allow(columns.names)
    layout = model.source.get("columns", list(columns.names))
    if not table.has_header:  # by position: as the file learnt, or that file without its target
        unlabelled = [name for name in layout if name != model.source.get("target")]
        for names in (layout, unlabelled, list(columns.names)):
            if len(names) == len(table.names):
                table.names = names
                break
        else:
            sizes = f"{len(table.names)} columns, and the model was learnt from {len(layout)}"
            raise InputError(f"the file has no header and {sizes}")
    found = match_columns(table, columns.required)
    dates = {name: form for name, form in columns.dates if form == "ymd"}
    dates |= model.source.get("dates", {})
    table.dates.update({own: dates[name] for name, own in found.items() if name in dates})
    kinds: dict[str, Kind] = {name: "unknown" for name in columns.names if name in table.names}
    numeric = columns.numeric_places
    return kinds | {own: "number" if name in numeric else "text" for name, own in found.items()}


def sparse_kinds(table: Table) -> dict[str, Kind]:
    """What is read of a sparse file, besides its entries."""
    names = table.names if table.sparse_format else []
    return {name: "number" for name in names if name != "tag"}


def require_sound(source: dict[str, Any]) -> None:
    """A model's record of how its file was read holds only names."""
    shapes = {
        "target": str,
        "format": str,
        "roles": dict,
        "ignored": list,
        "columns": list,
        "dates": dict,
    }
    for key in shapes.keys() & source.keys():
        value = source[key]
        items = value.values() if isinstance(value, dict) else value
        if not isinstance(value, shapes[key]) or not all(isinstance(item, str) for item in items):
            raise InputError(f"this is not a valid model: its record of {quoted(key)} is damaged")
