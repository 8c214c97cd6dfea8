"""The labels of a bandit's arms."""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from regretless._ground.errors import InputError, quoted

MOST_ARMS = 1_000_000


def checked_arms(arms: Any) -> list[Any]:
    if isinstance(arms, Integral):
        arms = range(min(int(arms), MOST_ARMS + 1))
    if isinstance(arms, str | set | frozenset) or not isinstance(arms, Iterable):
        raise InputError(f"arms must be a list of labels or a count, not {quoted(arms)}")
    labels = list(map(_label, arms))
    if not 0 < len(labels) <= MOST_ARMS:
        raise InputError(f"a bandit needs from 1 to {MOST_ARMS:,} arms")
    seen: set[Hashable] = set()
    for label in labels:
        if not isinstance(label, Hashable) or label in seen:
            raise InputError(f"the arm {quoted(label)} is there twice, or cannot be a dict's key")
        seen.add(label)
    return labels


def _label(arm: Any) -> Any:
    """JSON gives tuples back as lists."""
    if type(arm) in (list, tuple):
        return tuple(map(_label, arm))
    return arm.item() if isinstance(arm, np.generic) else arm


def is_plain(arm: Any) -> bool:
    """Whether JSON can hold it."""
    if type(arm) is tuple:
        return all(map(is_plain, arm))
    return (
        arm is None or type(arm) in (str, int, bool) or (type(arm) is float and math.isfinite(arm))
    )
