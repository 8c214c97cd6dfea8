"""The signs of a date or an ID among columns of numbers."""

import re

import numpy as np

from regretless._ground.struct import Floats

_COUNTER = re.compile(
    r"(?i)(^|[\W_])(date|time|timestamp|datetime|year|month|week|day|id|index|row|unnamed)($|[\W_])"
)


def has_counter_name(name: str) -> bool:
    """Whether a column is named as dates and IDs are."""
    return not name.strip() or bool(_COUNTER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def counts_up(column: Floats) -> bool:
    """Whether a column holds whole numbers that move, and in one direction only."""
    values = column[~np.isnan(column)]
    steps = np.diff(values)
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(steps.any() and one_way and (values == values.round()).all())
