"""What the convex toolkit hands back."""

import textwrap
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from regretless._ground.struct import Floats
from regretless._html.markup import text
from regretless._html.page import Page
from regretless._jobs.wording import Displayed, counted, number


def paragraphs(title: str, *texts: str) -> str:
    """A title over indented, wrapped lines."""
    wrapped = (textwrap.fill(t, 80, initial_indent="  ", subsequent_indent="    ") for t in texts)
    return "\n".join([title, *filter(None, wrapped)])


class Played(NamedTuple):
    """Some rounds of a ``Learner``."""

    losses: Floats
    #: Shaped (rounds, dim), if they were asked for.
    plays: Floats | None


class RegretCurve(NamedTuple):
    """Regret summed over the first so many rounds. NaN is a figure that is not available."""

    rounds: Floats
    #: Measured against the best fixed play that ``hindsight`` found for those rounds.
    regret: Floats
    certificate: Floats
    bound: Floats


@dataclass(frozen=True, repr=False)
class RegretReport(Displayed):
    """A ``Learner``'s run, summed over its rounds. A figure that is not known is None."""

    rounds: int
    total_loss: float | None
    #: The certificate. It needs only convexity, and is exact for linear and point losses.
    total_regret_at_most: float | None
    #: The rule's theorem, for this run's gradients.
    total_bound: float | None
    #: The theorem and what it takes on trust, or why it is withheld.
    bound_reason: str
    comparator: str

    @property
    def rows(self) -> int:
        """``rounds``, as other reports call them."""
        return self.rounds

    @property
    def loss(self) -> float | None:
        """The mean loss of a round."""
        return self._mean(self.total_loss)

    @property
    def regret_at_most(self) -> float | None:
        """The certificate, a round."""
        return self._mean(self.total_regret_at_most)

    @property
    def bound(self) -> float | None:
        """The theorem's bound, a round."""
        return self._mean(self.total_bound)

    def _mean(self, total: float | None) -> float | None:
        return total / self.rounds if total is not None and self.rounds else None

    def to_dict(self) -> dict[str, Any]:
        """The totals and the means as plain values, ready for JSON."""
        means = {name: getattr(self, name) for name in ("loss", "regret_at_most", "bound")}
        return asdict(self) | means

    def page(self) -> Page:
        """The report as a page, whose ``save(path)`` writes HTML."""
        if not self.rounds:
            return Page("Online learner", "No round has been played yet.")
        result = f"at most {number(self.regret_at_most)} a round"
        verdict = (
            f"Over {counted(self.rounds, 'round')}, the regret against {self.comparator} was "
            f"{'not certified' if self.regret_at_most is None else result}."
        )
        figures: dict[str, str | None] = {
            "rounds": f"{self.rounds:,}",
            "loss a round": number(self.loss),
            "regret at most": number(self.regret_at_most),
            "theorem allows": number(self.bound),
        }
        totals = [text(f"{line}.") for line in self._totals() if line]
        return Page("Online learner", verdict, figures, [], {"Totals": totals})

    def __repr__(self) -> str:
        return paragraphs(f"{self.rounds:,} rounds, against {self.comparator}", *self._totals())

    def _totals(self) -> tuple[str, ...]:
        def figure(total: float) -> str:
            return f"{total:.6g} ({self._mean(total) or 0:.4g} a round)"

        loss, regret, bound = self.total_loss, self.total_regret_at_most, self.total_bound
        return (
            "" if loss is None else f"Loss: {figure(loss)}",
            "Regret: no certificate on an unbounded domain. Give the Learner a radius"
            if regret is None
            else f"Regret: at most {figure(regret)}",
            f"Theorem: withheld, because {self.bound_reason}"
            if bound is None
            else f"Theorem: at most {figure(bound)}, by {self.bound_reason}",
        )


@dataclass(frozen=True, repr=False)
class Hindsight:
    """A bracket on the exact regret, a row, with the best fixed model that was found."""

    rows: int
    loss: float
    #: The mean loss of ``weights``. ``loss`` minus this is ``regret_at_least``.
    best_loss: float
    #: No comparator's mean loss is below ``best_loss - gap``. Infinite if that cannot be shown.
    gap: float
    #: For an estimator, shaped and ordered like its ``coef_``.
    weights: Floats = field(compare=False)
    #: For an estimator, like its ``intercept_``. A ``Learner`` has none.
    intercept: Any = field(compare=False)
    comparator: str
    passes: int
    #: The bracket is as narrow as was asked. It is valid either way.
    converged: bool

    @property
    def regret_at_least(self) -> float:
        """What ``weights`` would have saved."""
        return self.loss - self.best_loss

    @property
    def regret_at_most(self) -> float:
        """What no comparator could have exceeded."""
        return self.regret_at_least + self.gap

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, ready for JSON."""
        names = ("regret_at_least", "regret_at_most", "best_loss", "gap", "passes", "converged")
        return {name: getattr(self, name) for name in (*names, "comparator")}

    def __repr__(self) -> str:
        return paragraphs(
            f"Regret in hindsight, after {self.passes:,} passes over {self.rows:,} rows",
            f"Between {self.regret_at_least:.6g} and {self.regret_at_most:.6g} a row against "
            f"{self.comparator}.",
            f"The best one found has a loss of {self.best_loss:.6g}.",
            "" if self.converged else f"The search stopped with the bracket {self.gap:.2g} wide.",
        )
