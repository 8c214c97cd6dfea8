"""The best point of a minimisation so far, and the best floor under the minimum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._engine.convex.books import floor_under
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs import arguments
from regretless._jobs.convex.learner import Learner
from regretless._jobs.convex.outcomes import paragraphs
from regretless.rules import Bound


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """What ``minimize`` found."""

    #: The best point evaluated, among iterates and their averages. For a sampler, the average.
    x: Floats
    #: The objective at ``x``. For a sampler, an estimate from 1,000 new draws.
    value: float
    #: No point of the domain has a value below ``value - gap``. None if that cannot be certified.
    gap: float | None
    #: Why there is no gap.
    withheld: str
    #: What the rule's theorem promised of the gap, or why it does not apply.
    bound: Bound
    steps: int
    #: The gap reached ``tolerance``.
    converged: bool
    #: Steps, value and gap (NaN if there is none) along the way, shaped (checks, 3).
    history: Floats
    #: For its ``average``, its last ``play()`` and its ``risk``. The direct search does not use it.
    learner: Learner

    def __repr__(self) -> str:
        return paragraphs(
            f"Value {self.value:.6g} after {self.steps:,} steps",
            f"No certified gap: {self.withheld}"
            if self.gap is None
            else f"At most {self.gap:.3g} above the minimum",
            f"x: {np.array2string(self.x, precision=4, threshold=12)}",
        )


def evaluated(
    function: Callable[..., Any], point: Floats, step: int, *batch: Any
) -> tuple[float, Floats]:
    """A caller's value and gradient, checked."""
    answer = function(point.copy(), *batch)
    try:
        value, gradient = answer
        value = float(np.asarray(value).item())
    except TypeError, ValueError:
        problem = f"the objective must return a value and a gradient, not {quoted(answer)}"
        raise InputError(f"step {step}: {problem}") from None
    if not math.isfinite(value):
        raise InputError(f"step {step}: the objective's value is {value}")
    return value, arguments.vector(f"step {step}: the gradient", gradient, len(point))


def is_checkpoint(step: int) -> bool:
    """Every step up to 8, then four times in each doubling."""
    return step % (1 << max(step.bit_length() - 3, 0)) == 0


class Tally:
    """A tangent lies below a convex function, and so does any mean of tangents."""

    def __init__(self, learner: Learner, tolerance: float | None) -> None:
        self.learner, self.tolerance = learner, tolerance
        self.x, self.value, self.floor, self.rounding = learner.play(), math.inf, -math.inf, 0.0
        #: Evaluations made by the direct search.
        self.searched = 0
        self.marks = [learner._course.run.books.sums()]
        self.history: list[tuple[int, float, float | None]] = []

    def offer(self, point: Floats, value: float, gradient: Floats, convexity: float = 0.0) -> None:
        """A point with the exact objective there."""
        convexity = max(convexity, self.learner.strong_convexity)
        self.rounding = max(self.rounding, 1e-12 * float(abs(value) + abs(gradient) @ abs(point)))
        self.floor = max(
            self.floor, floor_under(self.learner.domain, point, value, gradient, convexity)
        )
        if value <= self.value:
            self.x, self.value = point, value

    def averages(self, share: float = 1.0) -> list[Floats]:
        """The mean play of all rounds and of about the later half. Both also raise the floor.

        Since the last call, each round must have counted as ``share`` of the objective.
        """
        now = self.learner._course.run.books.sums()
        halfway = [mark for mark in self.marks if 2 * mark.rounds <= now.rounds][-1]
        spans = [now, now.since(halfway)] if halfway.rounds else [now]
        self.marks = [*(mark for mark in self.marks if mark.rounds >= halfway.rounds), now]
        for span in spans:
            self.floor = max(
                self.floor, span.least_loss(self.learner.domain) / (span.rounds * share)
            )
        return [span.plays / span.rounds for span in spans]

    def gap(self) -> float | None:
        gap = self.value - self.floor
        return max(gap, 0.0) if -1e3 * self.rounding <= gap < math.inf else None

    def is_done(self) -> bool:
        return (
            self.tolerance is not None and (gap := self.gap()) is not None and gap <= self.tolerance
        )

    def note(self) -> None:
        self.history.append((self.searched + self.learner.rounds, self.value, self.gap()))

    def solution(self, bound: Bound, withheld: str = "") -> Solution:
        if self.gap() is None and self.floor > self.value:
            withheld = (
                "a tangent lay above the function, so it is not as convex as claimed or its "
                "gradient is wrong. Try check_function"
            )
            bound = Bound(None, withheld)
        elif self.gap() is None:
            withheld = withheld or "the domain is unbounded, and no strong convexity was given"
        history, learner = np.array(self.history, float), self.learner
        outcome = (
            self.gap(),
            withheld,
            bound,
            self.searched + learner.rounds,
            self.is_done(),
            history,
        )
        return Solution(self.x, self.value, *outcome, learner)
