"""Fit once, then score rows without learning from them: split conformal detection."""

import logging
import math

import numpy as np

from regretless._engine.detect.components import GAUSSIAN
from regretless._engine.detect.loop import UNRANKED, Monitor
from regretless._engine.detect.ranks import rank
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats, Integers
from regretless._jobs.chunks import dense_chunks
from regretless._jobs.detect.findings import Reason
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection
from regretless._jobs.detect.settings import Settings

log = logging.getLogger("regretless")

_ENOUGH_ALARMS = 500  # expected among the calibration rows; more would add only to the file


def rows_needed(rate: float) -> int:
    """The fewest earlier scores among which a p-value can be as low as ``rate``."""
    return max(math.ceil(1 / rate - 1 - 1e-9), 1)


def split(rows: int, settings: Settings) -> tuple[Integers, Integers]:
    """Rows to fit to and rows to calibrate on: a quarter, or up to half if an alarm needs it."""
    order = np.random.default_rng(settings.seed).permutation(rows)
    needed = rows_needed(settings.rate)
    held = min(max(rows // 4, needed), _ENOUGH_ALARMS * needed) if 2 * needed <= rows else 0
    return order[held:], order[:held]


def fit(detection: Detection, intake: Intake, clean: Intake | None) -> None:
    """Fit a new detector to rows that it has admitted. ``clean`` rows, or else some of those,
    calibrate it.
    """
    settings, size = detection.settings, len(intake.block)
    if not size:
        raise InputError("X has 0 samples, and fit needs at least one")
    training, held = split(size, settings)
    if clean is not None or settings.takes_scores:
        training = np.concatenate([training, held])
        held = training if clean is None else np.arange(len(clean.block))
    monitor = detection.monitors[""] = settings.monitor(detection.columns)
    monitor.memory.replace(intake.table(training[: len(monitor.memory.rows)]))
    monitor.rows, detection.rows = max(size, UNRANKED), size
    detection.refit(monitor)
    table = (intake if clean is None else clean).table(held)
    standard = monitor.normality.measure(table)[0]
    rank(monitor.ranks, standard, np.empty(0))
    detection.calibration = np.sort(table[:, 0] if settings.takes_scores else standard)
    if len(held) < (needed := rows_needed(settings.rate)):
        wanted = needed if clean is not None or settings.takes_scores else 2 * needed
        log.warning("Warming up: an alarm at a rate of %g needs %d rows.", settings.rate, wanted)


def monitor_of(detection: Detection) -> Monitor:
    if column := detection.settings.time or detection.settings.by:
        raise InputError(
            f"rows that are watched by {quoted(column)} are scored in their stream. Use learn"
        )
    return detection.monitors[""]


def _measured(detection: Detection, intake: Intake, member: int | None = None) -> Floats:
    """The pooled score of each row, or one member's distance."""
    normality, out = monitor_of(detection).normality, np.empty(len(intake.block))
    for part in dense_chunks(intake.block):
        pooled, distances, _ = normality.measure(intake.table(part))
        out[part] = pooled if member is None else distances[:, member]
    return out


def scores(detection: Detection, intake: Intake) -> Floats:
    """High is odd."""
    if detection.settings.takes_scores:
        return intake.block.dense[:, 0].astype(float)
    return _measured(detection, intake)


def p_values(detection: Detection, intake: Intake) -> Floats:
    """Among the calibration scores or, once the detector has learnt more, the stream's."""
    if (calibration := detection.calibration) is not None:
        below = np.searchsorted(calibration, scores(detection, intake), "left")
        return (1 + len(calibration) - below) / (1 + len(calibration))
    found = np.empty(len(intake.block))
    rank(monitor_of(detection).ranks, _measured(detection, intake), found)
    return found


def threshold(detection: Detection) -> float:
    """The highest score whose p-value is above the rate. Infinite while warming up."""
    rate, calibration = detection.settings.rate * (1 + 1e-9), detection.calibration
    if calibration is not None:
        allowed = min(int(rate * (len(calibration) + 1)), len(calibration))
        return float(calibration[-allowed]) if allowed else math.inf
    monitor = monitor_of(detection)
    low, high, p = -1e300, 1e300, np.empty(1)
    for _ in range(100):  # bisection, on a scale that reaches any size in few steps
        middle = np.sinh([(math.asinh(low) + math.asinh(high)) / 2])
        given = detection.settings.takes_scores
        rank(monitor.ranks, monitor.normality.measure(middle[None])[0] if given else middle, p)
        low, high = (low, middle[0]) if p[0] <= rate else (middle[0], high)
    return float(low) if low < 1e299 else math.inf


def reasons(detection: Detection, intake: Intake) -> list[Reason]:
    monitor, found = monitor_of(detection), []
    for part in dense_chunks(intake.block):
        blamed = detection.blamed(monitor, intake.table(part))
        found += [blamed.reason(i) for i in range(part.stop - part.start)]
    return _with_unseen_text(found, intake)


def _with_unseen_text(found: list[Reason], intake: Intake) -> list[Reason]:
    """The model has no name for a value that it never learnt, but the rows have."""
    texts = dict(zip(intake.block.columns.text, intake.block.texts, strict=True))
    return [
        Reason(d._replace(seen=texts[d.column][i]) if d.seen is None else d for d in reason)
        for i, reason in enumerate(found)
    ]


def log_density(detection: Detection, intake: Intake) -> Floats:
    """The Gaussian's, in the columns' own units."""
    normality = monitor_of(detection).normality
    coordinates = normality.coordinates
    if not normality.is_only(GAUSSIAN):
        raise InputError("only model='gaussian' has a density")
    if len(coordinates.codes) or np.isnan(intake.block.dense).any():
        raise InputError("a density needs numeric columns without gaps")
    for j in np.flatnonzero(coordinates.constant())[:1]:
        name = quoted(detection.columns.numeric[j])
        raise InputError(f"column {name} has been constant, so there is no density")
    peak = np.log(coordinates.gain).sum() - normality.components.log_volume
    return peak - np.square(_measured(detection, intake, GAUSSIAN)) / 2
