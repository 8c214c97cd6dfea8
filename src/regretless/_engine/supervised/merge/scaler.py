"""Pooling the columns' centres and spreads."""

from collections.abc import Sequence

import numpy as np

from regretless._engine.scaler import LEEWAY, Scaler
from regretless._engine.supervised.merge.shard import Shard
from regretless._engine.supervised.merge.translation import Translation
from regretless._ground.struct import Floats


def merge_scalers(into: Scaler, shards: Sequence[Shard[Scaler]]) -> None:
    """Each column keeps the origin and unit of the largest shard in which it varied."""

    def stacked(field: str, fill: float = 0.0) -> Floats:
        return np.array([s.translation.widen(getattr(s.part, field), fill) for s in shards])

    counts = stacked("count") * np.array([[shard.share] for shard in shards])
    varied, origins = stacked("reach") > 0, stacked("origin", np.nan)
    leaders = (counts * np.where(varied, 1.0, 1e-30)).argmax(axis=0), np.arange(len(into.origin))
    into.origin[:], into.inverse_unit[:] = origins[leaders], stacked("inverse_unit", 1.0)[leaders]
    into.seeds[:], into.seeded[:] = stacked("seeds")[leaders], stacked("seeded")[leaders]
    apart = np.abs(np.nan_to_num(origins - into.origin)).max(axis=0)
    differ = ~varied.any(axis=0) & (apart > 0)  # constant in each shard, as a year may be
    into.inverse_unit[differ] = 1 / apart[differ]

    changes = [change_of_units(into, shard.part, shard.translation) for shard in shards]
    scales, shifts = np.array(changes).swapaxes(0, 1)
    means = scales * stacked("mean") + shifts
    into.count[:] = counts.sum(axis=0)
    weights = counts / np.maximum(into.count, 1e-300)
    into.mean[:] = (weights * means).sum(axis=0)
    offsets = np.where(counts > 0, np.abs(means - into.mean), 0)
    into.variance[:] = (weights * (scales**2 * stacked("variance") + offsets**2)).sum(axis=0)
    into.reach[:] = (offsets + scales * stacked("reach")).max(axis=0)
    into.gate[:] = np.maximum((scales * stacked("gate")).max(axis=0), LEEWAY * into.reach)
    spread = np.maximum(np.sqrt(into.variance), into.reach / into._widest)
    np.divide(1, spread, out=into.gain, where=spread > 0)


def change_of_units(new: Scaler, old: Scaler, translation: Translation) -> tuple[Floats, Floats]:
    """The scale and shift from old coordinates to new. A column that was absent is at its mean."""
    varied = translation.widen(old.reach) > 0
    scale = np.where(varied, new.inverse_unit, 0) / translation.widen(old.inverse_unit, 1.0)
    shift = (translation.widen(old.origin, np.nan) - new.origin) * new.inverse_unit
    return scale, np.where(np.isnan(shift), new.mean, shift)


def change_of_standard(new: Scaler, old: Scaler, translation: Translation) -> tuple[Floats, Floats]:
    """By old column, ``(a, b)`` such that its old standardised value is ``a * new value + b``."""
    scale, shift = change_of_units(new, old, translation)
    scale, shift, mean, gain = (x[translation.columns] for x in (scale, shift, new.mean, new.gain))
    gains = np.divide(old.gain, scale, out=np.zeros(len(scale)), where=scale > 0)
    return gains / np.where(gain > 0, gain, 1), gains * (mean - scale * old.mean - shift)
