"""The one door for every kind of ``X``."""

from typing import Any

import numpy as np

from regretless._features.arrays import array_block, matrix_block, positions, require_width
from regretless._features.columns import Block, Columns
from regretless._features.dicts import are_dicts, dict_block
from regretless._features.recipe import Recipe
from regretless._ground.errors import InputError
from regretless._ground.struct import Mask

_NO_OPTIONS = None, Recipe()


def to_block(
    data: Any,
    columns: Columns | None,
    learning: bool,
    recipe: Recipe | None = None,
    teaches: Mask | None = None,
) -> Block:
    """Check any ``X`` against a model's columns, if it has any yet.

    While ``learning``, dicts may bring new keys: all of them, or those that ``teaches`` marks.
    """
    return unchecked_block(data, columns, learning, recipe, teaches).checked()


def unchecked_block(
    data: Any, columns: Columns | None, learning: bool, recipe: Recipe | None, teaches: Mask | None
) -> Block:
    """``to_block``, but for its pass over the numbers."""
    if are_dicts(data):
        teaches = np.ones(len(data), bool) if learning and teaches is None else teaches
        if (block := dict_block(data, columns, teaches, recipe)) is not None:
            return block
        from regretless._features.tables import from_dicts

        data = from_dicts(data, columns.required if columns else ())
    has_options = recipe not in _NO_OPTIONS
    if hasattr(data, "tocsr"):
        if has_options:
            raise InputError("features are made from arrays, tables and dicts, not sparse matrices")
        return matrix_block(data, columns)
    if not hasattr(data, "columns") and not hasattr(data, "__arrow_c_stream__"):
        data = _as_array(data)
        if data.dtype.kind in "biuf" and not has_options:
            return array_block(data, columns)
    elif getattr(data, "ndim", len(getattr(data, "shape", "2d"))) != 2:
        raise InputError("X is a single column. Reshape your data into a table with one column")
    elif hasattr(data, "iloc") and not has_options and (block := _all_numbers(data, columns)):
        return block

    from regretless._features import tables  # Polars is imported only for tables

    if isinstance(data, np.ndarray):
        if columns is not None:
            require_width(data.shape[1], columns)
        names = columns.names if columns and columns.names else positions(data.shape[1])
        data = tables.from_array(data, names)
    return tables.unchecked_table(tables.to_frame(data), columns, learning, recipe)


def _all_numbers(frame: Any, columns: Columns | None) -> Block | None:
    """A pandas table that is just the model's numbers. Taking its columns one by one is slow."""
    names = tuple(map(str, frame.columns.tolist()))
    if columns is not None and not columns.names == columns.numeric == names:
        return None
    kinds = () if columns else set(frame.dtypes.array)  # or text would be copied for nothing
    if not all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        return None
    dense = frame.to_numpy() if columns else frame.to_numpy(float)
    return (
        Block(columns or Columns("table", names, names), dense)
        if dense.dtype.kind in "biuf"
        else None
    )


def _as_array(data: Any) -> Any:
    try:
        array = data.astype(float).filled(np.nan) if hasattr(data, "filled") else np.asarray(data)
    except ValueError as error:
        raise InputError("the rows of X differ in length") from error
    if array.ndim != 2:
        advice = "Reshape your data into one row for each example"
        raise InputError(f"X must have two dimensions, and it has {array.ndim}. {advice}")
    if array.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    # NumPy turns a list that mixes numbers and text into text throughout.
    return np.asarray(data, object) if array.dtype.kind in "US" else array
