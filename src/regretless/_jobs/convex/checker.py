"""Probes a function for what the theorems assume of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless import domains
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats
from regretless._jobs import arguments
from regretless._jobs.convex.inputs import rounds_of
from regretless._jobs.convex.outcomes import paragraphs
from regretless._jobs.convex.tally import evaluated
from regretless._jobs.parts import own_part
from regretless.losses import Loss, VectorLoss

_NUDGE = 1e-4  # of a segment, for one-sided differences
_HALVINGS = 24


class Counterexample(NamedTuple):
    """Points at which a claim fails."""

    #: "convexity", "gradient", "lipschitz" or "smoothness".
    claim: str
    points: tuple[Floats, ...]
    explanation: str


@dataclass(frozen=True, repr=False)
class Findings:
    """What probing found. It can refute a claim, but never prove one."""

    counterexamples: list[Counterexample]
    #: The longest gradient seen.
    lipschitz_at_least: float
    #: The fastest change of gradient seen. Infinite if the gradient seems to jump.
    smoothness_at_least: float

    @property
    def passed(self) -> bool:
        """No counterexample was found."""
        return not self.counterexamples

    def __repr__(self) -> str:
        def shown(points: tuple[Floats, ...]) -> str:
            return " and ".join(np.array2string(p, precision=6, threshold=8) for p in points)

        return paragraphs(
            "No counterexample found, which is no proof" if self.passed else "Counterexamples",
            *(f"{c.claim}: {c.explanation}, at {shown(c.points)}" for c in self.counterexamples),
            f"The Lipschitz constant is at least {self.lipschitz_at_least:.4g}.",
            "The gradient jumps, so the function is not smooth."
            if self.smoothness_at_least == math.inf
            else f"The smoothness constant is at least {self.smoothness_at_least:.4g}.",
        )


def check_function(
    function: Callable[[Floats], Any] | Loss | VectorLoss,
    domain: domains.Domain | str,
    dim: int = 1,
    *,
    example: Any = None,
    lipschitz: float | None = None,
    smoothness: float | None = None,
    probes: int = 300,
    seed: int | None = 0,
) -> Findings:
    """Look for a counterexample to convexity, to the gradient, or to claimed constants.

    Parameters
    ----------
    function
        From a point to its value and a subgradient, as for ``minimize``. Or a ``Loss``, whose
        point is a score, or a ``VectorLoss``.
    domain, dim
        Where to probe. The function is never called outside it.
    example
        The target for a ``Loss`` (1 by default), or the row for a ``VectorLoss``.
    lipschitz, smoothness
        Constants to test.
    probes, seed
        The number of random segments to try, and their seed.

    Examples
    --------
    >>> found = check_function(lambda x: (np.sin(3 * x[0]), 3 * np.cos(3 * x)), "ball")
    >>> [counterexample.claim for counterexample in found.counterexamples]
    ['convexity']
    """
    dim, random = arguments.whole("dim", dim), np.random.default_rng(seed)
    region = own_part(domain, domains, domains.Domain)
    probe = _Probe(_as_function(function, example, dim))
    centre = region.centre(dim)
    size = region.radius_from(centre) if region.bounded else 3.0

    def draw() -> Floats:
        # From deep inside to far outside, so that projections also land on faces and corners.
        reach = size * 10 ** random.uniform(-1.5, 0.7) / math.sqrt(dim)
        return region.nearest(centre + reach * random.normal(size=dim))

    for _ in range(arguments.whole("probes", probes)):
        probe.segment(draw(), draw(), random.uniform(0.1, 0.9))
    probe.look_for_a_jump()
    for claim, limit in (("lipschitz", lipschitz), ("smoothness", smoothness)):
        seen, points = probe.records[claim]
        if limit is not None and seen > arguments.positive(claim, limit, or_zero=True) * (1 + 1e-6):
            probe.refute(claim, 1.0, points, f"it is at least {seen:.6g}, not {limit:g}")
    found = [counterexample for _, counterexample in probe.worst.values()]
    return Findings(found, probe.records["lipschitz"][0], probe.records["smoothness"][0])


def _as_function(function: Any, example: Any, dim: int) -> Callable[[Floats], Any]:
    if isinstance(function, Loss):
        if dim != 1:
            raise InputError("a Loss is a function of one score, so dim must be 1")
        target = 1.0 if example is None else float(arguments.vector("example", example, 1)[0])
        return lambda score: (function.value(score[0], target), function.slope(score[0], target))
    if isinstance(function, VectorLoss):
        rounds = rounds_of(function, [arguments.vector("example", example, dim)], None, 0, dim)
        return rounds.total
    if not callable(function):
        raise InputError("give a function from a point to its value and gradient, or a loss")
    return function


class _Probe:
    def __init__(self, function: Callable[[Floats], Any]) -> None:
        self.function, self.calls = function, 0
        self.worst: dict[str, tuple[float, Counterexample]] = {}
        self.records: dict[str, tuple[float, tuple[Floats, ...]]] = {
            "lipschitz": (0.0, ()),
            "smoothness": (0.0, ()),
        }

    def at(self, point: Floats) -> tuple[float, Floats]:
        self.calls += 1
        try:
            value, gradient = evaluated(self.function, point, self.calls)
        except InputError as error:
            raise InputError(f"at {point}, {str(error).partition(': ')[2]}") from None
        self.record("lipschitz", float(np.linalg.norm(gradient)), point)
        return value, gradient

    def record(self, name: str, size: float, *points: Floats) -> None:
        if size > self.records[name][0]:
            self.records[name] = size, points

    def refute(self, claim: str, excess: float, points: tuple[Floats, ...], why: str) -> None:
        if excess > self.worst.get(claim, (0.0,))[0]:
            self.worst[claim] = excess, Counterexample(claim, points, why)

    def segment(self, start: Floats, end: Floats, share: float) -> None:
        span = end - start
        if (length := float(np.linalg.norm(span))) <= 1e-9 * np.linalg.norm(start):
            return
        inner = start + share * span
        (first, first_slope), (last, _), (value, slope) = map(self.at, (start, end, inner))
        change = float(np.linalg.norm(slope - first_slope))
        self.record("smoothness", change / (share * length), start, inner)
        rounding = 1e-13 * float(abs(first) + abs(last) + abs(value) + abs(slope) @ abs(inner))
        above = value - ((1 - share) * first + share * last)
        why = f"the value {share:.2f} of the way along is {above:.3g} above the chord"
        self.refute("convexity", above - 100 * rounding, (start, end), why)
        # At a kink, any slope between the two one-sided ones is a subgradient.
        left, right = ((self.at(inner + h * span)[0] - value) / h for h in (-_NUDGE, _NUDGE))
        claimed, slack = float(slope @ span), abs(right - left) + rounding / _NUDGE
        error = abs(claimed - (left + right) / 2) - slack - 1e-5 * abs(claimed)
        why = (
            f"from the first point toward the second, the gradient gives a slope of "
            f"{claimed / length:.6g} and the values give {(left + right) / 2 / length:.6g}"
        )
        self.refute("gradient", (error - 1e-6 * abs(last - first)) / length, (inner, end), why)

    def look_for_a_jump(self) -> None:
        """Halve the sharpest segment. A smooth function's rate levels off; a kink's doubles."""
        if not (points := self.records["smoothness"][1]):
            return
        start, end = points
        (_, first), (_, last), rates = self.at(start), self.at(end), []
        for _ in range(_HALVINGS):
            _, slope = self.at(middle := (start + end) / 2)
            if np.linalg.norm(slope - first) > np.linalg.norm(last - slope):
                end, last = middle, slope
            else:
                start, first = middle, slope
            change = np.linalg.norm(last - first)
            if change <= 1e-8 * np.linalg.norm(last) or (start == end).all():
                return  # any further change would be rounding
            rates.append(float(change / np.linalg.norm(end - start)))
            self.record("smoothness", rates[-1], start, end)
        if rates[-1] > 8 * rates[-5]:
            self.record("smoothness", math.inf, start, end)
