"""Prices and their ratios, and the signs that one was passed for the other."""

import numpy as np

from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.arguments import refuse_rows
from regretless._jobs.counters import counts_up, has_counter_name
from regretless._jobs.numeric import LARGEST, Numbers

_SAMPLE = 1000  # rows that the signs are read from
_OVERRIDE = "To turn this check off, give check=False or --no-check"


def checked_ratios(ratios: Numbers) -> Floats:
    """A gap is a period in which the price did not move."""
    advice = "A ratio is a price over the one before, so add 1 to returns"
    ratios.require_within(0, LARGEST, f"is not a price ratio. {advice}")
    values = ratios.values
    if np.isnan(values.sum()):
        values = np.where(np.isnan(values), 1.0, values)
    sums = values.sum(axis=1)
    refuse_rows(sums == 0, None, sums, "every ratio is 0, so no portfolio would be left")
    return values


def to_ratios(prices: Numbers, last: Floats | None) -> tuple[Floats, Floats | None]:
    """The ratios, and the latest prices. Without ``last``, the first row only sets the start.

    A missing price stays where it was, and an asset that has had none yet is like cash.
    """
    prices.require_within(1e-50, 1e50, "is not a positive price. Leave a missing one blank")
    values = prices.values if last is None else np.vstack([last, prices.values])
    if not len(values):
        return values, None
    if np.isnan(values.sum()):
        latest = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
        values = np.take_along_axis(values, np.maximum.accumulate(latest), axis=0)
    return np.nan_to_num(values[1:] / values[:-1], copy=False, nan=1.0), values[-1].copy()


def counters(numbers: Numbers) -> list[str]:
    """The columns that look like dates or row numbers."""
    sample = numbers.values[:_SAMPLE]
    return [
        name
        for name, column in zip(numbers.names, sample.T, strict=True)
        if counts_up(column)
        and (has_counter_name(name) or (len(column) >= 30 and (np.diff(column) > 0).all()))
    ]


def require_plausible(numbers: Numbers, are_prices: bool, is_first: bool) -> None:
    """Ratios scatter about 1 and forget their past. Prices stay near the last price."""
    for name in counters(numbers)[:1] if is_first else ():
        raise InputError(
            f"column {quoted(name)} looks like a date or an ID. Leave it out, or pass check=False"
        )
    sample = numbers.values[:_SAMPLE]
    if len(sample) < (3 if is_first else 50):  # a few days of a quiet market prove nothing
        return
    with np.errstate(all="ignore"):
        logs = np.log(sample)
    logs = np.where(np.isfinite(logs), logs, np.nan)
    size, change = (
        np.nansum(a * a) / max(np.isfinite(a).sum(), 1) for a in (logs, np.diff(logs, axis=0))
    )
    if are_prices:
        rebased = (sample[0] == 1).all()
        if (logs < 0).any() and (logs > 0).any() and change > 0.8 * size and not rebased:
            raise InputError(
                "these look like price ratios, not prices: they scatter about 1 with no memory. "
                f"Pass them as ratios (learn, or --ratios). {_OVERRIDE}"
            )
    elif (sample > 2).all(axis=0).any() or (len(sample) >= 20 and 0 < change < size / 50 > 1e-4):
        raise InputError(
            "these look like prices, not ratios: they stay far from 1. Pass them as prices "
            f"(learn_prices, or --prices). {_OVERRIDE}"
        )
