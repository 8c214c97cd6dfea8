"""Carrying a stream's state over when it gains columns."""

import numpy as np

from regretless._engine.detect.incidents import HEAD
from regretless._engine.detect.loop import Monitor
from regretless._ground.struct import Floats


def widen(old: Monitor, new: Monitor) -> Monitor:
    """Fill ``new`` from ``old``. Earlier rows have gaps in the new columns. Refit it afterwards."""
    before, after = old.normality.coordinates, new.normality.coordinates
    numbers, width = len(before.centre), len(before.centre) + len(before.codes)

    def fill(target: Floats, source: Floats) -> None:
        """Rows are numbers, then codes, then for a series its detail. Each grows at its end."""
        source, codes, detail = source[: len(target)], len(after.centre), new.memory.rows.shape[1]
        target[:] = np.nan
        target[:, :numbers] = source[:, :numbers]
        target[:, codes : codes + width - numbers] = source[:, numbers:width]
        target[:, detail : detail + source.shape[1] - width] = source[:, width:]

    fill(new.memory.rows, old.memory.rows)
    fill(new.memory.aside, old.memory.aside)
    new.memory.offered, new.memory.set_aside = old.memory.offered, old.memory.set_aside
    new.lens.inherit(old.lens)
    new.incidents.inherit(old.incidents)
    fill(new.incidents.record[None, HEAD:], old.incidents.record[None, HEAD:])
    new.ranks, new.rows, new.rate = old.ranks, old.rows, old.rate
    return new
