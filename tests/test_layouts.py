"""Tables large enough for the compiled copies and checks, however they lie in memory."""

import numpy as np
import pytest

from regretless._ground.layout import by_rows, oddities


def unaligned(table):
    moved = np.zeros(table.nbytes + 1, np.uint8)[1:].view(float).reshape(table.shape)
    moved[:] = table
    return moved


LAYOUTS = {
    "by columns": np.asfortranarray,
    "columns reversed": lambda table: np.asfortranarray(table)[:, ::-1],
    "rows reversed": lambda table: np.asfortranarray(table)[::-1],
    "every other column": lambda table: np.asfortranarray(table)[1:, ::2],
    "one column repeated": lambda table: np.broadcast_to(table[:, :1].copy(), table.shape),
    "big-endian": lambda table: np.asfortranarray(table, ">f8"),
    "unaligned": unaligned,
    "unaligned by columns": lambda table: unaligned(table.T).T,
    "read-only": lambda table: np.frombuffer(table.tobytes()).reshape(table.shape),
}


@pytest.mark.parametrize("odd", [0.0, np.nan, -np.inf])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_copied_and_checked_as_numpy_would(layout, odd):
    table = np.random.default_rng(0).normal(size=(1001, 11))
    table[-1, 0] = odd
    table = LAYOUTS[layout](table)
    copied = by_rows(table)
    assert (copied.flags.c_contiguous, copied.flags.aligned, copied.dtype) == (True, True, float)
    np.testing.assert_array_equal(copied, table)
    assert oddities(table) == (np.isnan(odd), np.isinf(odd))
