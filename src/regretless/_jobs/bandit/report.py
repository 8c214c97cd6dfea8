"""How a bandit went."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regretless._html.markup import short, table, text
from regretless._html.page import Page
from regretless._jobs.wording import Figures, caution, counted, grid, number, paragraph
from regretless.rules._bandit import Policy
from regretless.rules._player import Bound

_HEADINGS = ("Arms", "chosen", "mean reward", "chance now")


class Arm(NamedTuple):
    arm: Any
    chosen: int
    rewarded: int
    mean_reward: float | None
    #: Of being chosen next.
    probability: float


@dataclass(frozen=True, repr=False)
class BanditReport(Figures):
    """The other arms' rewards were never seen, so there is no measured regret."""

    #: Rewards learnt.
    rows: int
    pending: int
    mean_reward: float | None
    #: The arm chosen most often.
    best_arm: Any
    #: On the expected regret a round. It says nothing of this one run.
    bound: float | None
    #: The theorem, or why it does not apply.
    bound_reason: str
    arms: list[Arm]
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        sizes = f"{counted(len(self.arms), 'arm')}, {counted(self.rows, 'reward')}"
        title = f"Bandit: {sizes}, {self.pending:,} pending"
        if not self.rows:
            return [title]
        return [
            f"{title}, mean reward {number(self.mean_reward)}",
            *grid(_HEADINGS, self._table()),
            *paragraph("Regret", self._regret()),
        ]

    def page(self) -> Page:
        figures = {
            "arms": f"{len(self.arms):,}",
            "rewards": f"{self.rows:,}",
            "pending": f"{self.pending:,}",
            "mean reward": number(self.mean_reward) or None,
        }
        if not self.rows:
            return Page("Bandit", "No reward has been learnt yet.", figures)
        verdict = (
            f"Over {counted(self.rows, 'reward')}, the mean was {number(self.mean_reward)}. "
            f"The arm chosen most was {short(self.best_arm)}.{caution(self.rows, 'rewards')}"
        )
        sections = {"Arms": [table(_HEADINGS, self._table())], "Regret": [text(self._regret())]}
        return Page("Bandit", verdict, figures, self.warnings, sections)

    def _table(self) -> list[tuple[str, ...]]:
        return [
            (str(own.arm), f"{own.chosen:,}", number(own.mean_reward), f"{own.probability:.2%}")
            for own in sorted(self.arms, key=lambda own: -own.chosen)
        ]

    def _regret(self) -> str:
        if self.bound is None:
            return f"No theorem applies: {self.bound_reason}."
        return (
            f"On average over runs, at most {number(self.bound)} a round against the best "
            f"single arm ({self.bound_reason})."
        )


def report_on(
    policy: Policy,
    labels: Sequence[Any],
    reward_range: tuple[float, float],
    pending: int,
    excuse: str | None,
) -> BanditReport:
    """``excuse`` is how the run broke the theorems' assumptions, if it did."""
    low, high = reward_range

    def mean_reward(losses: float, count: float) -> float | None:
        return high - (high - low) * float(losses / count) if count else None

    records = zip(
        labels, policy.pulls, policy.answers, policy.losses, policy.chances(), strict=True
    )
    arms = [
        Arm(label, int(pulls), int(answers), mean_reward(losses, answers), float(chance))
        for label, pulls, answers, losses, chance in records
    ]
    rows = int(policy.answers.sum())
    value, reason = Bound(None, excuse) if excuse else policy.bound()
    return BanditReport(
        rows,
        pending,
        mean_reward(policy.losses.sum(), rows),
        labels[int(policy.pulls.argmax())] if rows else None,
        (high - low) * value / rows if rows and value is not None else None,
        reason,
        arms,
    )
