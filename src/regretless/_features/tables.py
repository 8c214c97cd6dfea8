"""Polars, pandas and Arrow tables as blocks."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regretless._features import hashing
from regretless._features.arrays import array_block, require_width
from regretless._features.columns import Block, Columns, find_gaps, match_names, require_distinct
from regretless._features.numbers import to_numbers
from regretless._features.values import as_number, as_text, is_gap
from regretless._ground.errors import InputError, quoted


def to_frame(table: Any) -> pl.DataFrame:
    """Any kind of table as a Polars one, sharing memory where it can."""
    if isinstance(table, pl.DataFrame):
        return table
    if not hasattr(table, "iloc"):
        return pl.DataFrame(table)
    require_distinct(map(str, table.columns))
    return pl.DataFrame([from_pandas(column, str(name)) for name, column in table.items()])


def from_pandas(column: Any, name: str) -> pl.Series:
    """A pandas column, without needing PyArrow."""
    if column.dtype.kind in "biuf":
        plain = isinstance(column.dtype, np.dtype) and column.dtype.itemsize != 2
        return pl.Series(
            name, column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan)
        )
    if getattr(column.dtype, "storage", None) == "pyarrow" or column.dtype.kind in "Mm":
        return pl.Series(name, column)
    codes, distinct = column.factorize()
    if column.dtype.name != "category" and any(isinstance(value, Number) for value in distinct):
        return from_objects(column.to_numpy(), name)
    texts = pl.Series(name, [*map(as_text, distinct), None], pl.String)
    return texts.gather(np.where(codes < 0, len(distinct), codes))


def from_objects(values: Sequence[Any] | NDArray[Any], name: str) -> pl.Series:
    """Python objects as numbers if most of those present are numbers, else as text."""
    gaps = [is_gap(value) for value in values]
    numbers = sum(
        isinstance(v, Number | np.bool_) for v, gap in zip(values, gaps, strict=True) if not gap
    )
    if 2 * numbers > len(gaps) - sum(gaps):
        cells = [as_number(value, name, row) for row, value in enumerate(values)]
        return pl.Series(name, cells, pl.Float64)
    texts = [None if gap else as_text(value) for value, gap in zip(values, gaps, strict=True)]
    return pl.Series(name, texts, pl.String)


def table_block(frame: pl.DataFrame, columns: Columns | None, learning: bool) -> Block:
    """Match a table's columns to the model's by name. Predicting ignores any others."""
    if columns is None:
        columns = Columns("table", tuple(frame.columns))
    if columns.source in ("array", "matrix") and set(frame.columns) != set(columns.names):
        require_width(frame.width, columns)
        return array_block(_stack([_as_numbers(column) for column in frame], len(frame)), columns)
    present = {column.name: column for column in frame}
    matches = match_names(columns.numeric + columns.text, list(present))
    found = {name: present[own] for name, own in matches.items()}
    if learning:
        used = {column.name for column in found.values()}
        found |= {name: column for name, column in present.items() if name not in used}
        extra = found.keys() - set(columns.names)
        if extra and columns.source != "dict":
            raise InputError(f"the model was learnt without the column {quoted(min(extra))}")
        columns = _settle_kinds(columns, found)
    dense = _stack([_as_numbers(found[name]).alias(name) for name in columns.numeric], len(frame))
    texts = [as_text_column(found[name]) for name in columns.text]
    keys = np.empty((len(texts), len(frame)), np.int64)
    for name, column, out in zip(columns.text, texts, keys, strict=True):
        hashing.fill_keys(column, hashing.column_key(name), out)
    return Block(columns, dense, find_gaps(dense, columns.numeric), keys, texts)


def is_numeric(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration)


def _settle_kinds(columns: Columns, found: dict[str, pl.Series]) -> Columns:
    known, numeric, text = {*columns.numeric, *columns.text}, [], []
    for name, column in found.items():
        if name in known:
            continue
        if is_numeric(column.dtype):
            numeric.append(name)
        elif column.null_count() < len(column):
            text.append(name)
    return columns.adding(numeric, text)


def _as_numbers(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Float64:
        return column
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    return to_numbers(as_text_column(column))


def as_text_column(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():  # codes with gaps, as pandas holds them: 7.0 is the code 7
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        kind = f"holds {column.dtype} values, which are neither numbers nor text"
        raise InputError(f"column {quoted(column.name)} {kind}") from None


def _stack(numbers: list[pl.Series], rows: int) -> NDArray[np.float64]:
    if not numbers:
        return np.empty((rows, 0))
    return pl.DataFrame(numbers).to_numpy(order="c")
