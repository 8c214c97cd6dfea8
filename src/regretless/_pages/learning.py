"""The command line's ``--report``, from Python."""

from typing import Any

import numpy as np
import polars as pl

from regretless._estimators.classifier import Classifier
from regretless._estimators.detector import Detector, scored
from regretless._estimators.regressor import Regressor
from regretless._ground.errors import InputError
from regretless._html.page import Page
from regretless._jobs.blend.blender import Blender
from regretless._jobs.blend.lessons import prepare
from regretless._jobs.portfolio.portfolio import Portfolio
from regretless._pages import blend, portfolio
from regretless._pages.history import History
from regretless._pages.incidents import Sketch
from regretless._pages.supervised import SupervisedDiary


def learn_with_report(model: Any, X: Any, y: Any = None, **options: Any) -> Page:
    """Learn as ``model.learn`` does, and return the page of that run, with its charts.

    A notebook displays the page, and ``page.save("out.html")`` writes it.

    Parameters
    ----------
    model
        A ``Classifier``, ``Regressor``, ``Detector``, ``Blender`` or ``Portfolio``.
    X, y
        As for its ``learn``.
    options
        ``classes``, ``sample_weight`` and ``exposure``, as for ``learn``. ``prices=True`` if a
        portfolio's rows are prices. ``dates``, one for each row, give the charts a time axis; a
        detector uses its own ``time``.

    Examples
    --------
    >>> learn_with_report(Blender(), [[1, 3], [2, 6]], [2, 4]).figures["rows"]
    '2'
    """
    if isinstance(model, Classifier | Regressor | Blender):
        if y is None:
            raise InputError(f"a {type(model).__name__} needs y to learn from")
        return (_blend if isinstance(model, Blender) else _supervised)(model, X, y, **options)
    if not isinstance(model, Detector | Portfolio):
        raise InputError(f"a {type(model).__name__} does not learn from a table")
    if y is not None:
        raise InputError(f"a {type(model).__name__} takes no y")
    return (_detect if isinstance(model, Detector) else _invest)(model, X, **options)


def _supervised(
    estimator: Any,
    X: Any,
    y: Any,
    classes: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    dates: Any = None,
) -> Page:
    model, diary = estimator._started(exposure).model, SupervisedDiary()
    lesson = model.prepare(X, y, classes, sample_weight, exposure)
    diary.learn(model, lesson, None, _as_text(dates, len(lesson.targets)))
    return diary.page(model)


def _blend(blender: Any, X: Any, y: Any, dates: Any = None) -> Page:
    lesson, history = prepare(blender.settings, blender.experts_, X, y), History()
    blend.learn(history, blender, lesson, _as_text(dates, len(lesson.forecasts.values)))
    report = blender.report()
    needs_rows = history.rows and not history.earlier and report.best_mixture_loss is None
    return blend.page(history, blender, blender.hindsight(X, y) if needs_rows else report)


def _invest(model: Any, X: Any, prices: bool = False, dates: Any = None) -> Page:
    quotes, history = model._quotes(X, prices), History()
    portfolio.trade(history, model, quotes, _as_text(dates, len(quotes.given.values)))
    is_whole = history.rows and not history.earlier
    best = model.hindsight(quotes.ratios) if is_whole else None
    return portfolio.page(history, model, best, quotes.ratios)


def _detect(detector: Any, X: Any) -> Page:
    detection, sketch = detector._started(), Sketch()
    intake = detection.prepare(scored(detector._scorer, X))
    sketch.add(detection, intake, detection.learn(intake))
    return sketch.page(detection)


def _as_text(dates: Any, rows: int) -> pl.Series | None:
    if dates is None:
        return None
    try:
        moments = np.asarray(dates)
        if moments.dtype.kind in "biuf":
            raise ValueError
        moments = moments.astype("datetime64[s]")
    except TypeError, ValueError:
        raise InputError("dates must be dates, times, or text such as 2024-01-31") from None
    if moments.shape != (rows,):
        raise InputError(f"X has {rows:,} rows, and dates has the shape {moments.shape}")
    return pl.Series(moments.astype("datetime64[ms]")).dt.strftime("%Y-%m-%d %H:%M:%S")
