"""The page of a blend's run."""

from typing import Any

import numpy as np
import polars as pl

from regretless._ground.struct import Floats
from regretless._html import charts
from regretless._html.charts import Line
from regretless._html.markup import text
from regretless._html.page import Page
from regretless._jobs.blend.blender import Blender
from regretless._jobs.blend.lessons import Lesson
from regretless._jobs.blend.report import BlendReport
from regretless._pages.history import History, Regrets, weight_chart

_LOSSES = 3  # the totals are the rows and two losses, then each expert's summed weight
_MOST_SOLVED = 500  # keys times experts; each point of the regret solves for all their weights


def learn(
    history: History, blender: Blender, lesson: Lesson, dates: pl.Series | None
) -> tuple[Floats, Floats]:
    """``Blender.learn``, returning the weights too."""
    numbers, keys = lesson.forecasts, lesson.keys
    predictions, weights = np.empty(len(numbers.values)), np.empty(numbers.values.shape)
    sums = history.latest(_LOSSES, len(numbers.names))

    def learn_part(part: slice) -> None:
        own = Lesson(
            numbers._replace(values=numbers.values[part]),
            None if lesson.targets is None else lesson.targets[part],
            None,
            keys and keys._replace(codes=keys.codes[part]),
        )
        predictions[part], weights[part] = blender._learn(own, True)
        sums[:] += np.nansum(weights[part], axis=0)

    def totals() -> list[float]:
        boards = [blend.scoreboard for blend in blender._blends.values()]
        losses: Any = [(board.rows, board.loss, board.uniform_loss) for board in boards]
        return [*np.reshape(losses, (-1, _LOSSES)).sum(axis=0).tolist(), *sums.tolist()]

    def regrets() -> Regrets:
        is_slow = len(blender._blends) * len(numbers.names) > _MOST_SOLVED
        return [0, None, None, None] if is_slow else _regrets(blender, blender.report())

    if not history.rows:
        history.earlier = int(totals()[0])
    history.follow(len(predictions), learn_part, totals, regrets, dates)
    return predictions, weights


def page(history: History, blender: Blender, report: BlendReport) -> Page:
    page = report.page()
    if not (history.rows and report.rows):
        return page
    across, edges, totals = history.curves("rows")
    name = "Weight of each expert" + ", averaged over the keys" * bool(report.groups)
    page.sections["Weights over time"] = [
        weight_chart(across, name, edges, totals[:, _LOSSES:], blender.experts_)
    ]
    styles = [Line("the blend", (), ()), Line("uniform mean", (), (), charts.GREY, charts.DOTTED)]
    page.sections["Learning curve"] = [
        text("Each row was blended before it was learnt. Lower is better."),
        *history.loss_charts(report.loss_name, styles),
    ]
    name = f"Regret a row, in {report.loss_name}"
    page.sections["Regret"] += history.regret_chart(name, "rows", _regrets(blender, report))
    page.verdict += history.scope("rows")
    return page


def _regrets(blender: Blender, report: BlendReport) -> Regrets:
    """No regret exceeds the loss, so a bound as large as that tells nothing."""
    # Without the gradient trick the theorem is about the best expert, and not the best mixture.
    bounds = (report.regret_at_most, report.bound if blender.settings.gradient_trick else None)
    telling = [None if own is None or own >= (report.loss or 0) else own for own in bounds]
    return [report.rows, report.regret, *telling]
