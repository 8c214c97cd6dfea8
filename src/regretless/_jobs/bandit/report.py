"""How a bandit went."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regretless._jobs.wording import Figures, grid, number, paragraph
from regretless.rules._bandit import Policy
from regretless.rules._player import Bound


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
        title = f"Bandit: {len(self.arms):,} arms, {self.rows:,} rewards, {self.pending:,} pending"
        if not self.rows:
            return [title]
        text = f"No theorem applies: {self.bound_reason}."
        if self.bound is not None:
            text = (
                f"On average over runs, at most {number(self.bound)} a round against the best "
                f"single arm ({self.bound_reason})."
            )
        rows = [
            (own.arm, f"{own.chosen:,}", own.mean_reward, f"{own.probability:.2%}")
            for own in sorted(self.arms, key=lambda own: -own.chosen)
        ]
        return [
            f"{title}, mean reward {number(self.mean_reward)}",
            *grid(("Arms", "chosen", "mean reward", "chance now"), rows),
            *paragraph("Regret", text),
        ]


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
