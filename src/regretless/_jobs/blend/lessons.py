"""Checking what a blend is given, before anything changes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regretless._features.columns import match_names
from regretless._features.values import as_text, is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.arguments import refuse_rows
from regretless._jobs.blend.settings import BlendSettings
from regretless._jobs.counters import counts_up, has_counter_name
from regretless._jobs.numeric import (
    Numbers,
    are_records,
    is_table,
    read_numbers,
)
from regretless._jobs.targets import Labelled, factorise, numeric_targets

_ENOUGH = 8  # rows, to tell a counter by its values alone
_SAMPLE = 1000  # rows that decide whether a column is plausible


class Lesson(NamedTuple):
    #: The known experts first, then any new ones.
    forecasts: Numbers
    targets: Floats | None
    issued: Floats | None
    keys: Labelled | None

    def groups(self) -> Iterator[tuple[str, Any]]:
        """Each key, and an index of its rows."""
        if self.keys is None:
            return iter([("", slice(None))])
        order, sizes = np.argsort(self.keys.codes, kind="stable"), np.bincount(self.keys.codes)
        return zip(self.keys.distinct, np.split(order, sizes.cumsum()), strict=False)


def prepare(
    settings: BlendSettings, known: tuple[str, ...], data: Any, y: Any = None, issued: Any = None
) -> Lesson:
    """``y`` is None for rows that are only to be predicted."""
    data, keys = (data, None) if settings.by is None else _split_keys(data, settings.by)
    numbers = read_numbers(data, known, "forecasts")
    if known and is_table(data) and set(known).isdisjoint(numbers.names):
        raise InputError(f"no column is one of the experts so far, such as {quoted(known[0])}")
    numbers.require_within(*settings.limits)
    targets = None if y is None else _column(settings, y, "y", len(numbers.values))
    if targets is not None:
        newcomers = set(numbers.names) - set(known) if settings.check else set()
        for name, reason in implausible(numbers, targets).items() if newcomers else ():
            if name in newcomers:
                advice = "Leave it out, or pass check=False if it is a forecast"
                raise InputError(f"column {quoted(name)} {reason}. {advice}")
    issued = None if issued is None else _column(settings, issued, "issued", len(numbers.values))
    return Lesson(
        numbers.arranged(tuple(dict.fromkeys(known + numbers.names))), targets, issued, keys
    )


def _column(settings: BlendSettings, values: Any, name: str, rows: int) -> Floats:
    column = numeric_targets(values, settings.loss.lowest_target if name == "y" else -np.inf)
    if len(column) != rows:
        raise InputError(f"the forecasts have {rows:,} rows, and {name} has {len(column):,}")
    label = str(getattr(values, "name", None) or name)
    Numbers((label,), column[:, None]).require_within(*settings.limits)
    if name == "y" and settings.loss.is_log_loss:
        refuse_rows(
            (column > 0) & (column < 1), label, column, "{} is not 0 or 1, as log loss needs"
        )
    return column


def _split_keys(data: Any, by: str) -> tuple[Any, Labelled]:
    if are_records(data):
        keys = factorise(np.array([record.get(by) for record in data], object))
        data = [{name: value for name, value in row.items() if name != by} for row in data]
    elif is_table(data):
        from regretless._features import tables

        frame = tables.to_frame(data)
        name = match_names([by], frame.columns)[by]
        data, keys = frame.drop(name), factorise(tables.as_text_column(frame[name]))
    else:
        raise InputError(f"by={quoted(by)} needs a table or dicts, whose columns have names")
    for code, key in enumerate(keys.distinct):
        if key is None or (is_gap(key) and not (isinstance(key, str) and key.strip())):
            raise RowError(int((keys.codes == code).argmax()), by, "the key is missing")
    texts = factorise(np.array(list(map(as_text, keys.distinct)), object))  # 7 and "7" are one key
    return data, Labelled(texts.distinct, texts.codes[keys.codes.astype(np.intp)])


def implausible(forecasts: Numbers, targets: Floats) -> dict[str, str]:
    """The columns that look like dates or IDs, and are far from the target, with the evidence.

    Being far off is not enough: a bad expert is still an expert.
    """
    labelled = np.flatnonzero(~np.isnan(targets[: 100 * _SAMPLE]))[:_SAMPLE]
    if len(labelled) < _ENOUGH and not any(map(has_counter_name, forecasts.names)):
        return {}
    values, targets = forecasts.values[labelled], targets[labelled]
    ordered = np.sort(np.abs(values - targets[:, None]), axis=0)  # gaps go last
    counts = len(ordered) - np.isnan(ordered).sum(axis=0)
    places = np.flatnonzero(counts)
    middles = (counts[places] - 1) // 2, counts[places] // 2
    medians = ordered[middles, places].mean(axis=0)
    misses = dict(zip(places.tolist(), medians.tolist(), strict=True))
    if len(misses) < 2:
        return {}
    least, found = min(misses.values()), {}
    for place, miss in misses.items():
        name, column = forecasts.names[place], values[:, place]
        if miss <= 3 * least:
            continue
        long, far = len(column) >= _ENOUGH, miss > 1000 * max(least, targets.std())
        serial = far and (column == column.round()).all() and len(set(column)) == len(column)
        named = has_counter_name(name) and (counts_up(column) or far)
        if named or (long and (serial or (counts_up(column) and miss > targets.std()))):
            found[name] = (
                f"is implausible as a forecast: it looks like a date or an ID, and typically "
                f"misses by {miss:.4g} where the best column misses by {least:.4g}"
            )
    return found
