"""A list of dicts as a block."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from itertools import chain, compress
from typing import Any

import numpy as np

from regretless._features.columns import Block, Columns, Loose, start_columns
from regretless._features.hashing import column_key, value_key
from regretless._features.recipe import Recipe
from regretless._features.values import as_number, category_of, is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats, Mask

type Row = Mapping[Any, Any]

#: A numeric key that the first dict lacked gets a dense column while there are fewer than this.
#: After that it is a loose entry, so that a bag of words costs only its own size.
LATE_DENSE = 64
_PLAIN = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}
_DATE_OR_PROSE = re.compile(r"\d[-/.: ]+\w+[-/.:, ]|\d:\d|(?:\S+\s+){7}\S")


def are_dicts(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def require_dict(row: Any) -> None:
    if not isinstance(row, Mapping):
        raise InputError(f"a row must be a dict of column to value, not {type(row).__name__}")


def dict_block(
    dicts: Sequence[Row], columns: Columns | None, teaches: Mask | None, recipe: Recipe | None
) -> Block | None:
    """Check dicts against a model's columns. Those that teach may bring new keys.

    With a ``recipe``, dates and prose are expanded. Only tables do that, so it then returns None.
    Without one, they are categories, and every number is dense.
    """
    if columns is not None and columns.matrix_width:
        raise InputError("this model was learnt from sparse matrices, so it cannot take a dict")
    rows, names = _with_text_keys(dicts)
    columns = columns or start_columns("dict", list(rows[0]), recipe or Recipe())
    if columns.dates or columns.words or columns.recipe.text or columns.recipe.time:
        return None
    if teaches is not None and not names <= columns.settled:
        known = set(columns.settled)
        for row in compress(rows, teaches):
            if not known.issuperset(row):
                if (settled := _settle(columns, row, known, recipe is not None)) is None:
                    return None
                columns = settled
    numeric = columns.numeric
    cells = list(chain.from_iterable(map(row.get, numeric) for row in rows))
    dense = _numbers(cells, lambda cell: (numeric[cell % len(numeric)], cell // len(numeric)))
    dense = dense.reshape(len(rows), len(numeric))
    named = (*columns.text, *filter(None, [columns.recipe.by]))
    texts = [[row.get(name) for row in rows] for name in named]
    keys = np.empty((len(named), len(rows)), np.int64)
    for out, name, values in zip(keys, named, texts, strict=True):
        out[:] = _keys(values, name)
    block = Block(columns, dense, keys, texts)  # type: ignore[arg-type]
    if columns.recipe.by:
        block.keys, block.group_keys, block.groups = keys[:-1], keys[-1], block.texts.pop()
    if columns.overflows and not names <= columns.settled:
        block.loose = _loose(rows, columns)
    return block


def _with_text_keys(dicts: Sequence[Row]) -> tuple[Sequence[Row], set[str]]:
    if set(map(type, dicts)) != {dict}:
        for row in dicts:
            require_dict(row)
    keys = set().union(*dicts)
    if all(type(key) is str for key in keys):
        return dicts, keys
    return [{str(key): value for key, value in row.items()} for row in dicts], set(map(str, keys))


def _settle(columns: Columns, row: Row, known: set[str], expands: bool) -> Columns | None:
    """Give the row's new keys their kinds, and add them to ``known``."""
    numeric, text = [], []
    for name, value in row.items():
        if name in known or (_is_single(value) and is_gap(value)):
            continue
        known.add(name)
        if name in columns.recipe.categorical:
            text.append(name)
        elif expands and isinstance(value, date | time):
            return None
        elif not isinstance(value, str):
            numeric.append(name)
        elif expands and _DATE_OR_PROSE.search(value):
            return None
        else:
            text.append(name)
    if expands and columns.numeric:
        room = 0 if columns.overflows else max(LATE_DENSE - len(columns.numeric), 0)
        dense = [name for j, name in enumerate(numeric) if j < room or name in columns.names]
        if len(dense) < len(numeric) and not columns.overflows:
            columns = replace(columns, overflows=True)
        numeric = dense
    return columns.adding(numeric, text)


def _numbers(values: list[Any], place: Callable[[int], tuple[str, int]]) -> Floats:
    """``place`` gives a value's column and row."""
    if set(map(type, values)) <= _PLAIN:
        try:
            if not np.isinf(numbers := np.array(values, float)).any():
                return numbers
        except OverflowError:
            pass  # the slow way names the place
    checked = (as_number(_single(v, *place(at)), *place(at)) for at, v in enumerate(values))
    return np.fromiter(checked, float, len(values))


def _keys(values: list[Any], name: str) -> list[int]:
    try:
        texts = [value if type(value) is str else category_of(value) for value in values]
    except TypeError:
        for row, value in enumerate(values):
            _single(value, name, row)
        raise
    keys = {text: value_key(text, column_key(name)) for text in set(texts)}
    return list(map(keys.__getitem__, texts))


def _is_single(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Collection)


def _single(value: Any, name: str, row: int) -> Any:
    if not _is_single(value):
        raise RowError(row, name, f"{quoted(value)} is neither a number nor text")
    return value


def _loose(rows: Sequence[Row], columns: Columns) -> Loose:
    """The numbers that have no column. Text that has none is from a row that does not teach."""
    settled = columns.settled
    entries = [
        (number, name, value)
        for number, row in enumerate(rows)
        for name, value in row.items()
        if name not in settled and not isinstance(value, str)
    ]
    numbers, names, values = map(list, zip(*entries, strict=True)) if entries else ([], [], [])
    starts = np.searchsorted(numbers, np.arange(len(rows) + 1))
    keys = np.fromiter(map(column_key, names), np.int64, len(names))
    checked = _numbers(values, lambda entry: (names[entry], numbers[entry]))
    return Loose(starts, keys, checked, lambda e: (names[e], None))
