"""NumPy arrays and SciPy sparse matrices as blocks."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._features.columns import Block, Columns, not_finite
from regretless._ground.errors import InputError
from regretless._ground.jit import kernel
from regretless._ground.threads import in_halves
from regretless._rows import Rows

#: A sparse matrix no wider than this is learnt as a dense one, whose columns can be centred.
_DENSE_WIDTH = 32
_SOUND, _UNTIDY, _BROKEN = 0, 1, 2


@lru_cache(maxsize=8)
def positions(width: int) -> tuple[str, ...]:
    """The names of an array's columns."""
    return tuple(map(str, range(width)))


def array_block(array: NDArray[Any], columns: Columns | None) -> Block:
    """A two-dimensional array of real numbers."""
    if columns is None:
        columns = Columns("array", positions(array.shape[1]), positions(array.shape[1]))
    require_width(array.shape[1], columns)
    if columns.source == "matrix":
        from scipy import sparse

        return matrix_block(sparse.csr_array(array.astype(float, copy=False)), columns)
    if columns.numeric != columns.names:
        raise InputError("this model was learnt from a table with text, so it needs named columns")
    return Block(columns, array)


def matrix_block(matrix: Any, columns: Columns | None) -> Block:
    """A SciPy sparse matrix in any format. A stored NaN counts as not stored."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("a sparse X must have two dimensions and hold real numbers")
    if columns is None and matrix.shape[1] > _DENSE_WIDTH:
        columns = Columns("matrix", matrix_width=matrix.shape[1])
    if columns is not None:
        require_width(matrix.shape[1], columns)
    matrix = matrix.tocsr()
    rows = _as_rows(matrix)
    inspect = partial(_inspect, rows, matrix.shape[1])
    condition = max(in_halves(inspect, len(rows), len(rows.slots)))
    if condition == _BROKEN:
        raise InputError("the sparse matrix is malformed: an index lies outside its shape")
    if columns is None or columns.source != "matrix":
        return array_block(matrix.toarray(), columns)
    if condition == _UNTIDY:
        matrix = matrix.astype(float)  # a copy, so the caller's stays as it is
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.has_canonical_format = matrix.has_sorted_indices = False
        matrix.sum_duplicates()
        for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
            row = int(np.searchsorted(matrix.indptr, entry, "right")) - 1
            raise not_finite(row, str(matrix.indices[entry]), matrix.data[entry])
        rows = _as_rows(matrix)
    return Block(columns, rows.dense, matrix=rows)


def require_width(width: int, columns: Columns) -> None:
    if width != columns.width:
        wanted = f"{columns.width} features as input to this model"  # as scikit-learn words it
        raise InputError(f"X has {width} features, but regretless is expecting {wanted}")


def _as_rows(matrix: Any) -> Rows:
    indices = matrix.indices
    slots = indices.view(np.uint32) if indices.itemsize == 4 else indices.clip(-1, 1 << 31)
    return Rows(np.empty((matrix.shape[0], 0)), matrix.indptr, slots, matrix.data)


@kernel
def _inspect(rows: Rows, width: int, first: int, last: int) -> int:
    """Whether some rows' indices are in range, rise within each row, and carry finite values."""
    starts, slots, values = rows.starts, rows.slots, rows.values
    if len(starts) != len(rows.dense) + 1:
        return _BROKEN
    allowed_falls = 0
    for i in range(first, last):
        if not 0 <= starts[i] <= starts[i + 1] <= min(len(slots), len(values)):
            return _BROKEN
        if starts[first] < starts[i] < starts[i + 1]:
            allowed_falls += slots[starts[i]] <= slots[starts[i] - 1]
    begin, end = starts[first], starts[last]
    if begin == end:
        return _SOUND
    falls, top, wrong = 0, slots[begin], not abs(values[begin]) < np.inf
    for e in range(begin + 1, end):
        top = max(top, slots[e])
        falls += slots[e] <= slots[e - 1]
        wrong |= not abs(values[e]) < np.inf
    return _BROKEN if top >= width else _UNTIDY if wrong or falls > allowed_falls else _SOUND
