"""How a supervised run went."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from regretless._engine.supervised.certificate import Certificate, StandardBall, certify
from regretless._engine.supervised.ledger import BASELINE, LIVE, STEADY
from regretless._ground.errors import printable
from regretless._html.markup import bars, text
from regretless._html.page import Page
from regretless._jobs.supervised.classes import Label
from regretless._jobs.supervised.hints import collision_warning, hints
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.settings import Settings
from regretless._jobs.supervised.weights import Influence, influences
from regretless._jobs.wording import (
    Displayed,
    caution,
    compared,
    counted,
    figure,
    measure_of,
    number,
    readable,
    wrap,
)
from regretless.domains import Domain
from regretless.losses import Poisson


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """Every figure is a weighted mean over rows, each predicted before it was learnt.

    Figures that do not apply to the task, or need rows that have not come, are None.
    """

    task: str
    rows: int
    #: What ``loss``, ``steady_loss``, ``baseline_loss`` and ``regret_at_most`` measure.
    loss_name: str
    #: Of the live predictions, which ``learn`` returns.
    loss: float | None = None
    #: Of the steady model, which ``predict`` uses.
    steady_loss: float | None = None
    #: Of always predicting the running mean, or the running class frequencies.
    baseline_loss: float | None = None
    #: No model in ``comparator`` has a loss below ``loss - regret_at_most`` on these rows.
    regret_at_most: float | None = None
    regret_is_exact: bool = False
    comparator: str = ""
    accuracy: float | None = None
    auc: float | None = None
    rmse: float | None = None
    mae: float | None = None
    #: The mean Poisson deviance, per unit of exposure.
    deviance: float | None = None
    classes: list[Label] | None = None
    #: The columns that matter most, the strongest first.
    columns: list[Influence] = field(default_factory=list)
    #: Wild values that the learner saw clipped. All figures here use the true values.
    clipped: int = 0
    passes: int = 1
    warnings: list[str] = field(default_factory=list)
    #: Columns that look like codes, IDs or copies of the target, with the option to use.
    hints: list[str] = field(default_factory=list)
    #: The distinct keys of ``by``.
    keys: int | None = None
    #: ``comparator`` as an object.
    comparator_set: Domain | StandardBall | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return {name: value for name, value in asdict(self).items() if name != "comparator_set"}

    def __repr__(self) -> str:
        classes = f", {len(self.classes)} classes" if self.classes else ""
        lines = [f"{self.task.capitalize()}: {self.rows:,} rows{classes}"]
        lines += [line for own in self.warnings for line in wrap(f"Warning: {own}")]
        if self.rows:
            lines += ["", "Each row predicted before it was learnt"]
            lines += [f"  {name:<24}{own}" for name, own in self._figures().items() if own]
            lines += ["", "Regret", *wrap(self._regret(), "  ")]
        if self.columns:
            lines += ["", "Columns that matter most (typical effect on the score)", *self._bars()]
        if self.hints:
            lines += ["", "Hints", *(line for own in self.hints for line in wrap(own, "  "))]
        return "\n".join(lines)

    def page(self) -> Page:
        """The report as a page, whose ``save(path)`` writes HTML."""
        page = Page(self.task.capitalize(), "No row has been learnt yet.")
        if not self.rows:
            return page
        page.verdict, page.warnings = self._verdict(), self.warnings + self.hints
        own = {name: value for name, value in self._figures().items() if name[0] != " "}
        own.pop("squared error", None)  # the RMSE says it in the target's units
        page.figures = {"rows": f"{self.rows:,}", **own}
        losses = {
            "this model": self.loss,
            "its steady model": self.steady_loss,
            "the running mean": self.baseline_loss,
        }
        sizes = [(name, readable(self.loss_name, loss)) for name, loss in losses.items()]
        steady = "The steady model is the one that predicts new data, with no feedback."
        regret = "Regret is how much more this run lost than a model chosen afterwards."
        page.sections = {
            "Learning curve": [],
            f"How its {measure_of(self.loss_name)} compares": [
                bars([(name, loss, number(loss)) for name, loss in sizes], ours=0),
                text(steady),
            ],
            "Regret": [text(regret, self._regret())],
            "Calibration": [],
        }
        if self.columns:
            signs = [_sign(column) for column in self.columns]
            page.sections["Columns that matter most"] = [
                text(
                    "The typical effect of each on the steady model's score.",
                    "A sign says whether a larger value raises or lowers it." * any(signs),
                    "That is association, and not cause.",
                ),
                bars(
                    [
                        (_name(column), column.importance, sign + number(column.importance))
                        for column, sign in zip(self.columns, signs, strict=True)
                    ]
                ),
            ]
        return page

    def _verdict(self) -> str:
        assert self.loss is not None
        assert self.baseline_loss is not None
        guess = "the class shares so far" if self.classes else "the mean so far"
        measure = measure_of(self.loss_name)
        loss, baseline = (readable(self.loss_name, own) for own in (self.loss, self.baseline_loss))
        result = f"was off by {number(self.mae)} on average"
        if self.accuracy is not None:
            result = f"picked the right class {self.accuracy:.1%} of the time"
        verdict = (
            f"Predicting each of {counted(self.rows, 'row')} before seeing its answer, the model "
            f"{result}. Its {measure} was {compared(loss, baseline)} that of guessing {guess}."
        )
        if self.steady_loss and self.steady_loss > 1.2 * self.loss and self.rows >= 1000:
            verdict += " It gains from hearing each answer at once, so expect less without that."
        return verdict + caution(self.rows, "rows") + " But see the warning." * bool(self.warnings)

    def _figures(self) -> dict[str, str | None]:
        return {
            self.loss_name: figure(self.loss),
            "  of the steady model": figure(self.steady_loss),
            "  of the running mean": figure(self.baseline_loss),
            "accuracy": None if self.accuracy is None else f"{self.accuracy:.2%}",
            "AUC": figure(self.auc),
            "RMSE": figure(self.rmse),
            "MAE": figure(self.mae),
            "Poisson deviance": figure(self.deviance),
            "keys": f"{self.keys:,}" if self.keys else None,
            "wild values clipped": f"{self.clipped:,}" if self.clipped else None,
            "passes (first shown)": str(self.passes) if self.passes > 1 else None,
        }

    def _regret(self) -> str:
        assert self.regret_at_most is not None
        size = "Exactly" if self.regret_is_exact else "At most"
        claim = f"{size} {figure(self.regret_at_most)} a row against {self.comparator}."
        if self.regret_at_most < 0:
            return f"{claim} Below zero, this run beat every one of them."
        if not self.regret_is_exact and self.regret_at_most == self.loss:
            return f"{claim} That is the loss itself, so this bound tells nothing."
        return claim

    def _bars(self) -> list[str]:
        names = [printable(_name(column))[:32] for column in self.columns]
        width, top = max(map(len, names)), self.columns[0].importance
        return [
            f"  {name:<{width}}  {figure(column.importance):>10} "
            f"{_sign(column):1} "
            f"{'#' * round(24 * column.importance / top)}".rstrip()
            for name, column in zip(names, self.columns, strict=True)
        ]


def _name(column: Influence) -> str:
    return f"column {column.name}" if column.name.isdecimal() else column.name


def _sign(column: Influence) -> str:
    return "" if column.weight is None else "-" if column.weight < 0 else "+"


def report_on(model: Supervised, most_columns: int = 10) -> Report:
    """Read the books. Changes nothing."""
    settings, stream, ledger = model.settings, model.stream, model.stream.ledger
    loss, rows = settings.loss_for(model.classes.outputs), ledger.rows
    classes = list(model.classes.labels) if model.classifies else None
    if not rows:
        return Report(settings.task, 0, loss.name, classes=classes)
    weight = ledger.weight
    certificate = certify(stream, loss, settings.domain, settings.fit_intercept)
    strongest, live = influences(model, most_columns), ledger.total(LIVE)
    best = live - certificate.regret if certificate.exact else ledger.total(STEADY)
    return Report(
        settings.task,
        rows,
        loss.name,
        loss=live / weight,
        steady_loss=ledger.total(STEADY) / weight,
        baseline_loss=ledger.total(BASELINE) / weight,
        regret_at_most=certificate.regret / weight,
        regret_is_exact=certificate.exact,
        comparator=in_words(certificate, settings, "the bins as they stood at each row"),
        accuracy=ledger.right / weight if classes else None,
        auc=ledger.auc() if classes and len(classes) == 2 else None,
        rmse=None if classes else math.sqrt(ledger.squared_error / weight),
        mae=None if classes else ledger.absolute_error / weight,
        classes=classes,
        columns=strongest,
        deviance=2 * live / weight if isinstance(loss, Poisson) else None,
        hints=hints(model, strongest, best / (ledger.total(BASELINE) + 1e-300)),
        keys=None if settings.recipe.by is None else len(model.encoder.groups.keys),
        clipped=stream.learner.clips,
        passes=model.passes,
        warnings=_warnings(model) + collision_warning(model),
        comparator_set=certificate.comparators,
    )


def in_words(certificate: Certificate, settings: Settings, bins: str) -> str:
    """``bins`` says which edges the comparators use, if there are any."""
    intercept, keyed = settings.fit_intercept, settings.recipe.by is not None
    comparators = certificate.comparators
    best = "the best fixed linear model" + " shared by all keys" * keyed
    best += f" (with {bins})" if settings.recipe.bins else ""
    if isinstance(comparators, StandardBall):
        return (
            f"{best} whose weights have length at most {comparators.radius:g}, counted from the "
            "best constant and per standard deviation of each numeric column"
        )
    if not intercept:
        return f"{best} with no intercept and weights {comparators.describe()}"
    if comparators.bounded:
        return f"{best} with weights, intercept included, {comparators.describe()}"
    return f"{best}{'' if keyed else ' of these columns'}, chosen in hindsight"


def _warnings(model: Supervised) -> list[str]:
    ledger, classes = model.stream.ledger, len(model.classes.labels)
    changes = ledger.rises + ledger.falls
    if not changes and ledger.rows > 1:
        return ["every row has had the same target, so the loss shows no skill."]
    if model.classifies:
        shares = ledger.observed / ledger.weight
        if_shuffled = ledger.rows * (1 - shares @ shares - (classes == 2) * (1 - shares[0]) ** 2)
        is_sorted = if_shuffled >= 8 and changes < max(classes, if_shuffled / 100)
    else:
        is_sorted = changes >= 20 and min(ledger.rises, ledger.falls) == 0
    if not is_sorted:
        return []
    return [
        "the rows look sorted by their target. The loss then rewards repeating the last target "
        "and shows no skill, and the model favours the last rows. Shuffle the rows, as fit does."
    ]
