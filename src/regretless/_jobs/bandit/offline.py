"""What a policy would have earned, judged from another policy's log."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats
from regretless._html.markup import table
from regretless._html.page import Page
from regretless._jobs.arguments import positive, refuse_rows
from regretless._jobs.targets import factorise, numeric_targets
from regretless._jobs.wording import Figures, number, section

_FEWEST_EFFECTIVE_ROWS = 20


class Estimate(NamedTuple):
    """A mean reward and its interval, which is infinite when the log cannot support one."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Evaluation(Figures):
    """A policy's mean reward, estimated from a log."""

    rows: int
    #: Inverse propensity scoring: unbiased, if the log could pick every arm that the policy does.
    ips: Estimate
    #: IPS divided by the mean weight: slightly biased, and usually much steadier.
    self_normalised: Estimate
    coverage: float
    #: What the logging policy earned.
    logged_reward: float
    #: How many rows of the policy's own would say as much.
    effective_rows: float
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [
            f"Log: {self.rows:,} rows, worth {self.effective_rows:,.0f} for this policy",
            *section(*self._estimates()),
        ]

    def page(self) -> Page:
        verdict = (
            f"This policy would earn about {number(self.self_normalised.value)} a round, where the "
            f"logging policy earned {number(self.logged_reward)}."
        )
        title, estimates = self._estimates()
        figures: dict[str, str | None] = {
            "rows": f"{self.rows:,}",
            "effective rows": f"{self.effective_rows:,.0f}",
        }
        sections = {"Estimates": [table(("", title), list(estimates.items()))]}
        return Page("A policy judged from a log", verdict, figures, self.warnings, sections)

    def _estimates(self) -> tuple[str, dict[str, str]]:
        def spelt(estimate: Estimate) -> str:
            return f"{number(estimate.value)} ({number(estimate.low)} to {number(estimate.high)})"

        return f"Mean reward ({100 * self.coverage:g}% interval)", {
            "IPS": spelt(self.ips),
            "self-normalised": spelt(self.self_normalised),
            "of the logging policy": number(self.logged_reward),
        }


def evaluate_policy(
    policy: Any, arms: Any, rewards: Any, propensities: Any, coverage: float = 0.95
) -> Evaluation:
    """Estimate a policy's mean reward from a log of another's choices.

    Each reward is weighted by the policy's chance of the logged arm over its propensity. The
    intervals are normal approximations, for a policy that was not chosen by looking at this log.

    Parameters
    ----------
    policy
        A mapping from arm to chance; or, for a policy that varies, its chance of each row's arm.
    arms, rewards, propensities
        For each row: the arm played, its reward, and the chance with which it was picked.
    coverage
        How often the intervals should hold the truth.

    Examples
    --------
    >>> log = (["a", "b", "a", "b"], [1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5])
    >>> evaluate_policy({"a": 1.0}, *log).ips.value
    0.5
    """
    coverage = positive("coverage", coverage, below=1)
    earned, logged = _column(rewards, "rewards"), _column(propensities, "propensities")
    # NumPy would read arms that are tuples as rows of a table.
    has_tuples = isinstance(arms, list | tuple) and tuple in set(map(type, arms))
    played = factorise(np.fromiter(arms, object) if has_tuples else arms)
    if isinstance(policy, Mapping):
        _require_distribution(policy)
        chances = np.array([policy.get(arm, 0) for arm in played.distinct], float)[played.codes]
        unseen = 1 - math.fsum(policy.get(arm, 0) for arm in played.distinct)
    else:
        chances, unseen = _column(policy, "policy"), 0.0
    if not 0 < len(earned) == len(logged) == len(chances) == len(played.codes):
        raise InputError("arms, rewards, propensities and a policy's chances need one entry a row")
    for name, values, lowest in (("propensities", logged, 1e-100), ("policy", chances, 0)):
        wrong = (values < lowest) | (values > 1)
        refuse_rows(wrong, name, values, "{} cannot be the chance of this choice")
    return _estimate(chances / logged, earned, coverage, unseen)


def _column(values: Any, name: str) -> Floats:
    try:
        column = numeric_targets(values, -math.inf)
    except RowError as error:
        raise RowError(error.row, name, error.problem) from None
    refuse_rows(np.isnan(column), name, column, "the value is missing")
    return column


def _require_distribution(policy: Mapping[Hashable, Any]) -> None:
    chances = _column(list(policy.values()), "policy")
    if (chances < 0).any() or abs(chances.sum() - 1) > 1e-6:
        raise InputError("the policy's chances must be 0 or more, and sum to 1")


def _estimate(weights: Floats, rewards: Floats, coverage: float, unseen: float) -> Evaluation:
    rows, mean_weight = len(weights), float(weights.mean())
    if not mean_weight:
        raise InputError("the policy would have made none of the logged choices")
    effective = float(weights.sum() ** 2 / (weights @ weights))
    deviations = NormalDist().inv_cdf((1 + coverage) / 2)
    warnings = []
    if effective < _FEWEST_EFFECTIVE_ROWS or not np.ptp(rewards[weights > 0]):
        deviations = math.inf
        warnings.append("too few rows, or no varying rewards, bear on this policy for an interval.")
    if unseen > 1e-6:
        warnings.append(f"the policy gives {unseen:.1%} to arms that are not in the log.")
    elif abs(mean_weight - 1) > 4 * weights.std() / math.sqrt(rows) + 1e-3:
        warnings.append(
            f"the weights average {mean_weight:.3g}, not 1. Either the propensities are wrong, or "
            "the log could not make some of the policy's choices."
        )

    def around(value: float, terms: Floats) -> Estimate:
        reach = deviations * float(terms.std(ddof=1)) if deviations < math.inf else math.inf
        return Estimate(value, value - reach / math.sqrt(rows), value + reach / math.sqrt(rows))

    ips = float(weights @ rewards) / rows
    normalised = ips / mean_weight
    return Evaluation(
        rows,
        around(ips, weights * rewards),
        around(normalised, weights * (rewards - normalised) / mean_weight),  # the delta method
        coverage,
        float(rewards.mean()),
        effective,
        warnings,
    )
