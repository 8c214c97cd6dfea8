"""The page of a classifier's or regressor's run."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self
from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.certificate import certify
from regretless._engine.supervised.ledger import BASELINE, LIVE, STEADY
from regretless._ground.struct import Floats
from regretless._html import charts
from regretless._html.charts import Line
from regretless._html.markup import short, table, text
from regretless._html.page import Page
from regretless._jobs.convex.outcomes import Hindsight
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.supervised.report import report_on
from regretless._jobs.wording import number
from regretless._pages import calibration
from regretless._pages.history import History, Regrets
from regretless.losses import Poisson

_MOST_KEYS = 1000


@dataclass
class SupervisedDiary:
    history: History = field(default_factory=History)
    #: Rows with a target.
    scored: int = 0
    #: Of the prediction, or of the likeliest class; and of the second of two classes.
    likeliest: calibration.Groups = field(default_factory=list)
    second: calibration.Groups = field(default_factory=list)
    #: For each class, the weight of rows that had it, that were given it, and both.
    classes: dict[str, list[float]] = field(default_factory=dict)
    #: For the first keys of ``by``: rows, weight, and the weighted sum of hits or absolute errors.
    keys: dict[str, list[float]] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, stored: str) -> Self:
        fields = json.loads(stored)
        return cls(**fields | {"history": History(**fields["history"])})

    def learn(
        self,
        model: Supervised,
        lesson: Lesson,
        intervals: tuple[float, Floats] | None = None,
        dates: pl.Series | None = None,
    ) -> Floats:
        """``model.learn``, which gives the same results however its rows are cut."""
        predictions = np.empty((len(lesson.targets), lesson.classes.outputs))

        def learn(part: slice) -> None:
            ends = intervals and (intervals[0], intervals[1][part])
            predictions[part] = model.learn(_part_of(lesson, part), True, ends)

        self._follow(model, len(predictions), learn, dates)
        weights = np.ones(len(predictions)) if lesson.weights is None else lesson.weights
        weights = weights * ~np.isnan(lesson.weighted()[0])
        self._score(model, predictions, lesson.targets, weights, lesson.block.groups)
        return predictions

    def run(self, model: Supervised, batch: Batch) -> None:
        """``model.run``, for a batch in which every row has a target."""
        order, ends_fit = batch.order, batch.ends_fit

        def learn(part: slice) -> None:
            batch.order, batch.ends_fit = order[part], ends_fit and part.stop == len(order)
            model.run(batch)

        self._follow(model, len(order), learn, None)
        weights, exposures = batch.weights.T
        predictions = batch.predictions.T * (1.0 if model.classifies else exposures[:, None])
        self._score(model, predictions, batch.targets * exposures, weights / exposures, None)

    def _follow(self, model: Supervised, count: int, learn: Any, dates: pl.Series | None) -> None:
        def totals() -> list[float]:
            ledger = model.stream.ledger
            return [ledger.weight, *map(ledger.total, (LIVE, STEADY, BASELINE))]

        if not self.history.rows:
            self.history.earlier = model.stream.ledger.rows
        self.history.follow(count, learn, totals, partial(_regrets, model), dates)

    def _score(
        self,
        model: Supervised,
        predictions: Floats,
        targets: Floats,
        weights: Floats,
        keys: pl.Series | None,
    ) -> None:
        if not (kept := weights > 0).any():
            return
        predictions, targets, weights = predictions[kept], targets[kept], weights[kept]
        self.scored += len(targets)
        if model.classifies:
            results = self._score_classes(model, predictions, targets, weights)
        else:
            results = abs(predictions[:, 0] - targets)
            self.likeliest = calibration.with_rows(
                self.likeliest, predictions[:, 0], targets, weights
            )
        if keys is not None:
            keys = keys.filter(kept).str.strip_chars().fill_null("")
            frame = pl.DataFrame(
                {"key": keys, "rows": 1, "weight": weights, "sum": weights * results}
            )
            for key, *sums in frame.group_by("key", maintain_order=True).sum().iter_rows():
                if key in self.keys or len(self.keys) < _MOST_KEYS:
                    _add(self.keys, key, sums)

    def _score_classes(
        self, model: Supervised, predictions: Floats, targets: Floats, weights: Floats
    ) -> Floats:
        """Returns 1 for each row whose likeliest class was right."""
        labels, chances = model.classes.labels, model.probabilities(predictions)
        truth = (targets if len(labels) > 2 else targets > 0).astype(int)
        given = chances.argmax(axis=1)
        hits = (given == truth).astype(float)
        pairs = ((truth, weights), (given, weights), (truth, weights * hits))
        sums = np.transpose([np.bincount(which, own, len(labels)) for which, own in pairs])
        for label, own in zip(labels, sums.tolist(), strict=True):
            _add(self.classes, str(label), own)
        if len(labels) == 2:
            self.second = calibration.with_rows(self.second, chances[:, 1], truth, weights)
        if len(labels) > 1:
            self.likeliest = calibration.with_rows(
                self.likeliest, chances.max(axis=1), hits, weights
            )
        return hits

    def page(self, model: Supervised, hindsight: Hindsight | None = None) -> Page:
        report, history = report_on(model), self.history
        page = report.page()
        if hindsight:
            ends = dict.fromkeys(map(number, (hindsight.regret_at_least, hindsight.regret_at_most)))
            found = f"Reading the rows again puts it at {' to '.join(ends)} a row."
            page.sections["Regret"].append(text(found))
        elif report.rows and not (report.regret_is_exact or history.earlier):
            advice = "That is only a ceiling. To measure the regret, ask for hindsight."
            page.sections["Regret"].append(text(advice))
        if not self.scored:
            return page
        styles = [
            Line("this model", (), ()),
            Line("its steady model", (), (), charts.GREEN, charts.DASHED),
            Line("the running mean", (), (), charts.GREY, charts.DOTTED),
        ]
        page.sections["Learning curve"] = [
            text("Each row was predicted before it was learnt. Lower is better."),
            *history.loss_charts(report.loss_name, styles),
        ]
        rows, measured, *bounds = _regrets(model)
        final = [rows, hindsight.regret_at_least if hindsight else measured, *bounds]
        name = f"Regret a row, in {report.loss_name}"
        page.sections["Regret"] += history.regret_chart(name, "rows", final)
        page.sections["Calibration"] = self._calibration(model)
        page.sections["Classes"] = self._classes()
        page.sections["Keys"] = self._keys(model, report.keys or 0)
        if history.earlier:
            page.verdict += f"{history.scope('rows')} Calibration, classes and keys are this run's."
        return page

    def _calibration(self, model: Supervised) -> list[Element]:
        labels, loss = model.classes.labels, model.settings.loss
        if not (loss.is_log_loss or loss.is_squared_error or isinstance(loss, Poisson)):
            return []  # other losses do not aim at the mean
        groups, names = self.likeliest, ("mean prediction", "Mean outcome")
        if len(labels) == 2:
            name = f"“{short(labels[1], 30)}”"
            groups, names = self.second, (f"predicted chance of {name}", f"Share that were {name}")
        elif labels:
            names = ("predicted chance of the likeliest class", "Share in which it was right")
        if (chart := calibration.chart(groups, self.scored, *names, bool(labels))) is None:
            return []
        return [text("On the dotted line, predictions can be taken at face value."), chart]

    def _classes(self) -> list[Element]:
        total = sum(had for had, _, _ in self.classes.values())
        rows = [
            (label, _percent(had, total), _percent(both, had), _percent(both, given))
            for label, (had, given, both) in sorted(self.classes.items(), key=lambda c: -c[1][0])
        ]
        return [table(("Class", "Share of rows", "Recall", "Precision"), rows)] if rows else []

    def _keys(self, model: Supervised, count: int) -> list[Element]:
        if not self.keys:
            return []
        rows = [
            (key or "(blank)", f"{n:,.0f}", _percent(s, w) if model.classifies else number(s / w))
            for key, (n, w, s) in sorted(self.keys.items(), key=lambda pair: -pair[1][0])
        ]
        headings = (
            str(model.settings.recipe.by),
            "Rows",
            "Accuracy" if model.classifies else "MAE",
        )
        among = f", among the first {_MOST_KEYS:,} seen" * (len(rows) == _MOST_KEYS)
        return [
            text(f"The commonest keys{among}."),
            table(headings, rows, max(count - len(rows), 0)),
        ]


def _regrets(model: Supervised) -> Regrets:
    settings, ledger = model.settings, model.stream.ledger
    if not ledger.rows:
        return [0, None, None, None]
    loss = settings.loss_for(model.classes.outputs)
    regret, exact, _ = certify(model.stream, loss, settings.domain, settings.fit_intercept)
    mean, tells = regret / ledger.weight, regret < ledger.total(LIVE)
    return [ledger.rows, mean if exact else None, mean if tells and not exact else None, None]


def _add(sums: dict[str, list[float]], name: str, more: list[float]) -> None:
    sums[name] = np.add(sums.get(name, 0.0), more).tolist()


def _percent(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _part_of(lesson: Lesson, part: slice) -> Lesson:
    def cut(values: Any) -> Any:
        return None if values is None else values[part]

    own = lesson.block[part]
    return Lesson(
        own, cut(lesson.targets), lesson.classes, cut(lesson.weights), cut(lesson.exposures)
    )
