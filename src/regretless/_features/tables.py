"""Polars, pandas and Arrow tables as blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regretless._features import expansion, hashing
from regretless._features.arrays import array_block, require_width
from regretless._features.columns import (
    Block,
    Columns,
    Loose,
    find_gaps,
    match_names,
    require_distinct,
    start_columns,
)
from regretless._features.numbers import to_numbers
from regretless._features.recipe import Recipe
from regretless._features.values import as_number, as_text, is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.layout import Strided

_WORTH_FILLING = 1 << 15  # rows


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


def from_array(array: NDArray[Any], names: Sequence[str]) -> pl.DataFrame:
    if array.dtype.kind not in "biuf":
        return pl.DataFrame([from_objects(array[:, j], name) for j, name in enumerate(names)])
    columns = np.empty(array.shape[::-1])
    for top in range(0, len(array), 2048):  # a cacheful at a time
        columns[:, top : top + 2048] = array[top : top + 2048].T
    return pl.DataFrame(list(map(pl.Series, names, columns, strict=True)))


def from_dicts(rows: Sequence[Mapping[Any, Any]], required: Sequence[str]) -> DictFrame:
    named = [{str(key): value for key, value in row.items()} for row in rows]
    names = dict.fromkeys([*required, *(name for row in named for name in row)])
    return DictFrame([from_objects([row.get(name) for row in named], name) for name in names])


class DictFrame(pl.DataFrame):
    """A table made from dicts, so later ones may bring new keys."""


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


def table_block(
    frame: pl.DataFrame, columns: Columns | None, learning: bool, recipe: Recipe | None = None
) -> Block:
    """Match a table's columns to the model's by name. Predicting ignores any others.

    Only with a ``recipe`` are new columns of dates or prose expanded, and not taken as categories.
    """
    return unchecked_table(frame, columns, learning, recipe).checked()


def unchecked_table(
    frame: pl.DataFrame, columns: Columns | None, learning: bool, recipe: Recipe | None
) -> Block:
    if columns and columns.are_plain_numbers and columns.numeric == tuple(frame.columns):
        return Block(columns, _stack(list(map(_as_numbers, frame.get_columns())), len(frame)))
    is_open = isinstance(frame, DictFrame)
    if columns is None:
        columns = start_columns("dict" if is_open else "table", frame.columns, recipe or Recipe())
    if columns.source in ("array", "matrix") and set(frame.columns) != set(columns.names):
        require_width(frame.width, columns)
        return array_block(
            _stack([_as_numbers(column) for column in frame], len(frame))[:], columns
        )
    present = {column.name: column for column in frame}
    matches = match_names(columns.required, list(present))
    found = {name: present[own] for name, own in matches.items()}
    used = {column.name for column in found.values()}
    others = {name: column for name, column in present.items() if name not in used}
    loose = {n: c for n, c in others.items() if is_numeric(c.dtype)} if columns.overflows else {}
    if learning:
        loose = {name: column for name, column in loose.items() if name not in columns.awaited}
        found |= {name: column for name, column in others.items() if name not in loose}
        extra = found.keys() - set(columns.names)
        if extra and columns.source != "dict" and not is_open:
            raise InputError(f"the model was learnt without the column {quoted(min(extra))}")
        columns = _settle_kinds(columns, found, expands=recipe is not None)
    dense = _stack([_as_numbers(found[name]) for name in columns.numeric], len(frame))
    texts = [as_text_column(found[name]) for name in columns.text]
    times = {name: expansion.timestamps(found[name], form) for name, form in columns.dates}
    for name, form in columns.dates:
        texts += expansion.calendar(times[name], form)
    keys = hashing.keys_of(texts, columns.categories, len(frame))
    block = Block(columns, dense, keys, texts)
    block.loose = _loose_numbers(loose, len(frame)) if loose else None
    for place, name in reversed(list(enumerate(columns.words))):
        words = expansion.split_words(as_text_column(found[name]), name, place)
        block.loose = words.beside(block.loose)
    if (by := columns.recipe.by) is not None:
        block.groups = as_text_column(found[by])
        block.group_keys = hashing.keys_of([block.groups], [by], len(frame))[0]
    if learning and (name := columns.recipe.time or ""):
        is_date = name in times
        own = expansion.seconds(times[name]) if is_date else _as_numbers(found[name]).to_numpy()
        block.times = np.asarray(own, float)
        for row in np.flatnonzero(np.isnan(block.times))[:1]:
            raise RowError(int(row), name, "the time is missing")
    return block


def _loose_numbers(columns: dict[str, pl.Series], rows: int) -> Loose:
    names = list(columns)
    table = _stack([_as_numbers(column) for column in columns.values()], rows)[:]
    find_gaps(table, names)
    at, places = np.nonzero(np.abs(table) > 0)
    keys = np.array(list(map(hashing.column_key, names)), np.int64)[places]
    starts = np.searchsorted(at, np.arange(rows + 1))
    return Loose(starts, keys, table[at, places], lambda entry: (names[places[entry]], None))


def is_numeric(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration)


def _settle_kinds(columns: Columns, found: dict[str, pl.Series], expands: bool) -> Columns:
    known, recipe = set(columns.required), columns.recipe
    numeric, text, dates, words = [], [], [], []
    for name, column in found.items():
        if name in known:
            continue
        if name in recipe.categorical:
            text.append(name)
        elif name in recipe.text:
            words.append(name)
        elif is_numeric(column.dtype):
            numeric.append(name)
        elif column.null_count() == len(column):
            continue
        elif expands and (form := expansion.date_format(column, recipe.date_order)):
            dates.append((name, form))
        else:
            (words if expands and expansion.is_prose(column) else text).append(name)
    if dates or words:
        names = tuple(dict.fromkeys([*columns.names, *(name for name, _ in dates), *words]))
        columns = replace(
            columns, names=names, dates=(*columns.dates, *dates), words=(*columns.words, *words)
        )
    columns = columns.adding(numeric, text)
    crossable = {*columns.numeric, *columns.categories, recipe.by}
    for name in (name for pair in columns.pairs for name in pair if name not in crossable):
        if (
            name in columns.required
            or name.rpartition(".")[0] in columns.required
            or name not in columns.names
        ):
            parts = f", or a part of a date: {', '.join(columns.calendar)}" if columns.dates else ""
            raise InputError(
                f"{quoted(name)} cannot be crossed. Name a number or a category{parts}"
            )
    return columns


def _as_numbers(column: pl.Series) -> pl.Series:
    if type(column.dtype) in (pl.Float64, pl.Int64):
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
        whole = column.cast(pl.Int32, strict=False)
        if np.array_equal(whole.to_numpy(), column.to_numpy(), equal_nan=True):
            return whole.cast(pl.String)  # which is several times faster
        return column.fill_nan(None).cast(pl.String).str.replace(r"^-(0)\.0$|\.0$", "$1")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        kind = f"holds {column.dtype} values, which are neither numbers nor text"
        raise InputError(f"column {quoted(column.name)} {kind}") from None


def _stack(numbers: list[pl.Series], rows: int) -> Strided:
    if rows > _WORTH_FILLING:  # ``to_numpy`` would turn nulls into NaN several times more slowly
        numbers = [own.fill_null(np.nan) if own.has_nulls() else own for own in numbers]
    return Strided.of_columns([column.to_numpy() for column in numbers], rows)
