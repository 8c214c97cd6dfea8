"""A part of one of the models being merged, and the two plain ways of combining their fields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._engine.supervised.merge.translation import Translation


@dataclass(frozen=True)
class Shard[Part]:
    part: Part
    translation: Translation
    #: The rows that it brings, and their share of all that it has learnt.
    rows: int
    share: float


def inside(shards: Sequence[Shard[Any]], field: str) -> list[Shard[Any]]:
    return [replace(shard, part=getattr(shard.part, field)) for shard in shards]


def add_up(into: Any, shards: Sequence[Shard[Any]], *fields: str) -> None:
    """A count is rounded up, so that a fork of a few rows is not left with none."""
    for field in fields:
        total = sum(shard.share * getattr(shard.part, field) for shard in shards)
        is_count = isinstance(getattr(into, field), int)
        into._take(field, math.ceil(total - 1e-6) if is_count else total)


def average(into: Any, shards: Sequence[Shard[Any]], *fields: str) -> None:
    for field in fields:
        values = [getattr(shard.part, field) for shard in shards]
        into._take(field, np.average(values, 0, [shard.rows for shard in shards]))
