"""Whether predictions mean what they say."""

from xml.etree.ElementTree import Element

import numpy as np

from regretless._ground.struct import Floats
from regretless._html import charts, scales
from regretless._html.charts import Axis, Line

_KEPT, _MOST_SHOWN, _LEAST_ROWS = 400, 12, 30
#: Each holds the weight of some rows, and their weighted sums of predictions and of outcomes.
type Groups = list[list[float]]


def with_rows(groups: Groups, predictions: Floats, outcomes: Floats, weights: Floats) -> Groups:
    fresh = np.column_stack([weights, weights * predictions, weights * outcomes])
    return _merged(np.concatenate([np.reshape(groups, (-1, 3)), fresh]), _KEPT).tolist()


def _merged(groups: Floats, count: int) -> Floats:
    """At most ``count`` groups of similar weight, in the order of their mean predictions."""
    groups = groups[groups[:, 0] > 0]
    if not len(groups):
        return groups
    groups = groups[np.argsort(groups[:, 1] / groups[:, 0], kind="stable")]
    ends = groups[:, 0].cumsum()
    places = ((ends - groups[:, 0] / 2) / ends[-1] * count).astype(int).clip(0, count - 1)
    return np.add.reduceat(groups, np.flatnonzero(np.diff(places, prepend=-1)))


def chart(groups: Groups, rows: int, across: str, up: str, percent: bool) -> Element | None:
    """None if there are too few rows to judge."""
    count = min(rows // _LEAST_ROWS, _MOST_SHOWN)
    if count < 2 or not groups:
        return None
    weights, predictions, outcomes = _merged(np.array(groups), count).T
    predictions, outcomes = predictions / weights, outcomes / weights
    scale = scales.padded([predictions, outcomes], percent)
    ends = [scale.low, scale.high]
    drawn = [
        Line("a group of rows with similar predictions", predictions, outcomes, dots=True),
        Line("perfect calibration", ends, ends, charts.GREY, charts.DOTTED),
    ]
    return charts.lines(Axis(across, scale), Axis(up, scale), drawn, height=260)
