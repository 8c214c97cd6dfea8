"""A list of dicts as one batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._features.columns import Columns
from regretless._features.dicts import Record, encode_record, needs_a_table, to_record
from regretless._ground.struct import Floats, Mask
from regretless._jobs.supervised import Supervised
from regretless._rows import Rows

Dicts = Sequence[Mapping[Any, Any]]


def are_dicts(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def are_plain(model: Supervised, data: Any) -> bool:
    """Whether these are dicts that need nothing of the path for tables."""
    columns, recipe = model.encoder.columns, model.settings.recipe
    if not are_dicts(data) or model.waiting:
        return False
    return not any(needs_a_table(row, columns, recipe) for row in data)


def as_table(model: Supervised, data: Any) -> Any:
    """Dicts as a table, with gaps for the keys that they lack. Anything else is left as it is."""
    if not are_dicts(data):
        return data
    from regretless._features.tables import from_dicts  # Polars is imported only for tables

    columns = model.encoder.columns
    return from_dicts(data, columns.required if columns else ())


def admit(model: Supervised, dicts: Dicts, y: Any, declared: Any = None) -> tuple[Rows, Floats]:
    """Check every dict and target, and only then let the model take on their keys and classes."""
    targets, classes = model.check_targets(model.read_targets(y), len(dicts), declared)
    teaches = ~np.isnan(targets)
    checked = _check(dicts, model.encoder.columns, teaches)
    model.set_classes(classes)
    return _encode(model, checked, teaches), targets


def encode(model: Supervised, dicts: Dicts) -> Rows:
    """Rows to predict."""
    teaches = np.zeros(len(dicts), bool)
    return _encode(model, _check(dicts, model.encoder.columns, teaches), teaches)


def _check(dicts: Dicts, columns: Columns | None, teaches: Mask) -> list[Record]:
    checked = []
    for number, row in enumerate(dicts):
        checked.append(to_record(row, columns, number))
        columns = checked[-1].columns if teaches[number] else columns
    return checked


def _encode(model: Supervised, checked: list[Record], teaches: Mask) -> Rows:
    encoder = model.encoder
    parts = [encode_record(*pair, encoder) for pair in zip(checked, teaches, strict=True)]
    return Rows.join(parts, filler=np.nan if encoder.flags_gaps else 0.0)
