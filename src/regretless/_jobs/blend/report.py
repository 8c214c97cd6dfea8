"""How a blend went."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regretless._engine.blend.loop import Blend
from regretless._engine.blend.scoreboard import Scoreboard
from regretless._engine.convex.mixtures import least_quadratic
from regretless._ground.struct import Floats
from regretless._html.markup import bars, short, table, text
from regretless._html.page import Page
from regretless._jobs.blend.settings import BlendSettings
from regretless._jobs.wording import (
    Figures,
    caution,
    compared,
    counted,
    grid,
    measure_of,
    number,
    paragraph,
    readable,
    section,
)
from regretless.rules._exponential import Aggregating
from regretless.rules._player import Bound, Premises

_MEANS = [
    "loss",
    "baseline_loss",
    "best_expert_loss",
    "best_mixture_loss",
    "regret",
    "regret_at_most",
    "bound",
    "mae",
]


class Expert(NamedTuple):
    """The losses are means over the rows where this expert was present."""

    name: str
    weight: float
    rows: int
    loss: float | None
    blend_loss: float | None


@dataclass(frozen=True, repr=False)
class BlendReport(Figures):
    """Every figure is a mean over the rows that had a target and an expert.

    Where an expert was absent, the blend stands in for it in the best expert and the best mixture.
    """

    rows: int
    loss_name: str
    loss: float | None = None
    #: Of the uniform mean of the experts present.
    baseline_loss: float | None = None
    best_expert: str | None = None
    best_expert_loss: float | None = None
    #: The best fixed weights in hindsight. Where they are None, ``hindsight`` finds them.
    best_mixture: dict[str, float] | None = None
    best_mixture_loss: float | None = None
    #: ``loss - best_mixture_loss``.
    regret: float | None = None
    #: A certificate from this run's own gradients, against ``comparator``. It holds for any rule.
    regret_at_most: float | None = None
    comparator: str = "the best fixed mixture"
    #: What the rule's theorem promises, or None. ``bound_reason`` says against what, or why not.
    bound: float | None = None
    bound_reason: str = ""
    rmse: float | None = None
    mae: float | None = None
    experts: list[Expert] = field(default_factory=list)
    #: With ``by``, each key's own report. The figures above then let each key have its own best.
    groups: dict[str, BlendReport] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        size = f"{len(self.groups):,} keys" if self.groups else f"{len(self.experts):,} experts"
        lines = [f"Blend: {self.rows:,} rows, {size}"]
        if not self.rows:
            return lines
        losses = self._losses(17)
        if self.loss_name == "squared error":
            rows = [(n, v, math.sqrt(v)) for n, v in losses.items() if v is not None]
            lines += grid(("Each row blended before it was learnt", "MSE", "RMSE"), rows)
        else:
            lines += section(
                f"Mean {self.loss_name}, each row blended before it was learnt", losses
            )
        return lines + paragraph("Regret", *self._regret()) + grid(*self._table())

    def page(self) -> Page:
        if not self.rows:
            return Page("Blend", "No row has been learnt yet.")
        measure = measure_of(self.loss_name)
        losses = {
            name: readable(self.loss_name, loss)
            for name, loss in self._losses(30).items()
            if loss is not None
        }
        own, uniform, expert, *_ = losses.values()
        best = f"expert, “{short(self.best_expert)}”" if self.best_expert else "expert for each key"
        verdict = (
            f"Over {counted(self.rows, 'row')}, the blend's {measure} was {compared(own, uniform)} "
            f"that of a plain mean of the forecasts, and {compared(own, expert)} that of the best "
            f"{best}.{caution(self.rows, 'rows')}"
        )
        headings, rows = self._table()
        figures: dict[str, str | None] = {
            "rows": f"{self.rows:,}",
            headings[0].lower(): f"{len(rows):,}",
            measure: number(own),
            "MAE": number(self.mae),
            "regret a row": number(self.regret),
        }
        sections = {
            f"How its {measure} compares": [
                bars([(name, loss, number(loss)) for name, loss in losses.items()], ours=0),
                text("The best expert and the best mixture can be known only afterwards."),
            ],
            "Weights over time": [],
            headings[0]: [
                table(headings, [list(map(number, row)) for row in rows]),
                text(f"Each loss is a mean {self.loss_name}."),
            ],
            "Learning curve": [],
            "Regret": [text(*self._regret())],
        }
        return Page("Blend", verdict, figures, self.warnings, sections)

    def _losses(self, longest_name: int) -> dict[str, float | None]:
        expert = (self.best_expert or "for each key")[:longest_name]
        return {
            "blend": self.loss,
            "uniform mean": self.baseline_loss,
            f"best expert ({expert})": self.best_expert_loss,
            "best fixed mixture": self.best_mixture_loss,
        }

    def _regret(self) -> list[str]:
        most = f"{number(self.regret_at_most)} a row"
        claim = f"At most {most} against {self.comparator}."
        if self.regret is not None:
            claim = f"{number(self.regret)} a row against {self.comparator}"
            claim += ". Below zero, this run beat it." if self.regret < 0 else "."
        if self.regret_at_most == self.loss and self.loss:
            texts = [claim, "The certificate is the loss itself, so it tells nothing."]
        else:
            texts = [claim] + [f"The certificate allows at most {most}."] * (
                self.regret is not None
            )
        if self.bound is None:
            return [*texts, f"No theorem applies: {self.bound_reason}."]
        texts.append(f"The theorem allows {number(self.bound)} a row ({self.bound_reason}).")
        is_idle = self.loss and self.bound >= self.loss
        return texts + ["That is more than the loss itself, so it tells nothing."] * bool(is_idle)

    def _table(self) -> tuple[tuple[str, ...], list[Any]]:
        if self.groups:
            figures: list[Any] = [
                (key, f"{own.rows:,}", own.loss, own.baseline_loss, own.best_expert_loss)
                for key, own in self.groups.items()
            ]
            return ("Keys", "rows", "loss", "uniform", "best expert"), figures
        best = self.best_mixture
        figures = [
            (e.name, f"{e.rows:,}", e.loss, f"{e.weight:.3f}", best and f"{best[e.name]:.3f}")
            for e in sorted(self.experts, key=lambda expert: -expert.weight)
        ]
        return ("Experts", "rows", "loss", "weight now", "best fixed" if best else ""), figures


def report_on(
    blend: Blend,
    settings: BlendSettings,
    weights: dict[str, float],
    joined: bool,
    best: tuple[Floats, float] | None,
) -> BlendReport:
    """``best`` is a mixture and its summed loss, if ``hindsight`` has found one."""
    board, rows, names = blend.scoreboard, blend.scoreboard.rows, list(weights)
    sums = zip(
        board.rounds.tolist(), board.losses.tolist(), board.blend_losses.tolist(), strict=True
    )
    experts = [
        Expert(name, weights[name], int(n), own / n if n else None, beside / n if n else None)
        for name, (n, own, beside) in zip(names, sums, strict=True)
    ]
    if not rows:
        return BlendReport(0, settings.loss.name, experts=experts)
    stood_in = np.where(board.rounds < rows, board.loss - board.blend_losses, 0.0)
    totals = np.where(board.rounds > 0, board.losses + np.maximum(stood_in, 0), np.inf)
    best = _from_products(board) or best
    if best and totals.min() < best[1]:  # a solver may stop just short of a corner
        best = np.eye(1, len(names), int(totals.argmin()))[0], float(totals.min())
    bound = _theorem(blend, settings, joined)
    note = "some experts were absent at times. In the best expert and the best mixture, the blend "
    return BlendReport(
        rows,
        settings.loss.name,
        loss=board.loss / rows,
        baseline_loss=board.uniform_loss / rows,
        best_expert=names[totals.argmin()],
        best_expert_loss=float(totals.min()) / rows,
        best_mixture=dict(zip(names, best[0].tolist(), strict=True)) if best else None,
        best_mixture_loss=best[1] / rows if best else None,
        regret=(board.loss - best[1]) / rows if best else None,
        regret_at_most=min(float(board.tangent_regrets[board.rounds > 0].max()), board.loss) / rows,
        bound=None if bound.value is None else bound.value / rows,
        bound_reason=bound.reason,
        rmse=math.sqrt(board.squared_error / rows),
        mae=board.absolute_error / rows,
        experts=experts,
        warnings=[note + "stands in for them."] if any(0 < e.rows < rows for e in experts) else [],
    )


def _from_products(board: Scoreboard) -> tuple[Floats, float] | None:
    if (gram := board.gram()) is None:
        return None
    seen, weights = board.rounds > 0, np.zeros(len(gram))
    weights[seen] = least_quadratic(gram[np.ix_(seen, seen)])
    return weights, max(float(weights @ gram @ weights), 0.0)


def _theorem(blend: Blend, settings: BlendSettings, joined: bool) -> Bound:
    if blend.stale:
        return Bound(None, "some truth came late")
    if joined:
        return Bound(None, "an expert joined after the start")
    rule, player = settings.rule, blend.panel.player
    mixable = settings.loss.is_log_loss and settings.gradient_trick
    value, reason = player.bound(Premises(0.0, 1.0 if mixable else 0.0))
    if value is None:
        return Bound(None, reason)
    if isinstance(rule, Aggregating):  # its loss is at most the mix loss, so rounds cost nothing
        surprise = math.log(len(player.play)) - (player.rounds - 1) * math.log1p(-rule.share)
        value, reason = surprise / player.step, "the Aggregating Algorithm"
    against = "mixture" if settings.gradient_trick else "expert"
    return Bound(value + blend.panel.unheard_regret(), f"{reason}, against the best {against}")


def overall(settings: BlendSettings, groups: Mapping[str, BlendReport]) -> BlendReport:
    """The keys' reports, weighted by their rows."""
    scored = [report for report in groups.values() if report.rows]
    rows = sum(report.rows for report in scored)
    if not rows:
        return BlendReport(0, settings.loss.name, groups=dict(groups))
    means: dict[str, Any] = {
        name: sum(getattr(own, name) * own.rows for own in scored) / rows
        for name in _MEANS
        if all(getattr(own, name) is not None for own in scored)
    }
    return BlendReport(
        rows,
        settings.loss.name,
        **means,
        comparator="the best fixed mixture for each key",
        bound_reason=min(scored, key=lambda own: own.bound is not None).bound_reason,
        rmse=math.sqrt(sum((own.rmse or 0.0) ** 2 * own.rows for own in scored) / rows),
        groups=dict(groups),
        warnings=list(dict.fromkeys(said for own in scored for said in own.warnings)),
    )
