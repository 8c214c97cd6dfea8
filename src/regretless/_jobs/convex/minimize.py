"""``minimize``: an online learner turned on one objective, with a certified gap."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless import domains, rules
from regretless._ground.errors import InputError
from regretless._jobs import arguments
from regretless._jobs.convex.direct import search_function, search_loss
from regretless._jobs.convex.learner import AnyLoss, Learner
from regretless._jobs.convex.stochastic import Examples, over_draws, over_epochs
from regretless._jobs.convex.tally import Solution, Tally, evaluated, is_checkpoint


def minimize(
    objective: Callable[..., tuple[float, ArrayLike]] | AnyLoss,
    domain: domains.Domain | str,
    dim: int | None = None,
    steps: int | None = None,
    *,
    start: ArrayLike | None = None,
    rule: rules.Rule | str | None = None,
    smoothness: float | None = None,
    strong_convexity: float = 0.0,
    tolerance: float | None = None,
    data: Any = None,
    epochs: int | None = None,
    sampler: Callable[[np.random.Generator, int], Any] | None = None,
    batch: int = 1,
    l2: float = 0.0,
    seed: int | None = 0,
) -> Solution:
    """Minimise a convex function over a domain by projected gradient descent.

    Parameters
    ----------
    objective
        A function from a point to its value and a subgradient. With ``data`` or a ``sampler``, it
        also takes a batch's arrays and returns their means, or it is from ``regretless.losses``
        and runs compiled.
    domain, dim, start, rule
        As for ``Learner``. A loss takes ``dim`` from its rows.
    steps
        The most updates to make, 1,000 by default. With ``data``, give ``epochs`` instead.
    smoothness
        The gradient is Lipschitz with this constant, ``beta``. The step is then ``1 / beta``, and
        ``k`` steps leave a gap of at most ``beta * radius**2 / (2 k)``.
    strong_convexity
        Your word that the function is this strongly convex. It tightens the gap, and gives one
        on an unbounded domain.
    tolerance
        Stop once the certified gap is this small. Unless a rule, a smoothness or a batch is given,
        up to 100 steps of Newton's method or of spectral gradient come first.
    data, epochs
        An array or a tuple of arrays, such as ``(X, y)``, and the most shuffled passes to make
        over their rows, 10 by default. The objective is the mean over all rows.
    sampler
        ``sampler(random, count)`` draws so many new rows, in the form of ``data``. The objective
        is the expected loss, so no gap is certain: see ``Solution.learner.risk``.
    batch, l2, seed
        The rows in a step, a penalty ``l2 / 2 * |x|**2`` on a built-in loss, and the random seed.

    Examples
    --------
    >>> target = np.array([3.0, 4.0])
    >>> found = minimize(lambda x: ((x - target) @ (x - target), 2 * (x - target)), "ball", dim=2)
    >>> found.x.round(3), round(found.value, 3), found.gap < 1e-9
    (array([0.6, 0.8]), 16.0, True)
    """
    is_exact = data is None and sampler is None
    refusals = {
        "give data or a sampler, not both": data is not None and sampler is not None,
        "give smoothness or a rule, not both": smoothness is not None and rule is not None,
        "epochs are for data, and steps for the rest": (epochs if data is None else steps),
        "a loss needs data or a sampler": is_exact and not callable(objective),
        "batch needs data or a sampler": is_exact and batch != 1,
        "l2 is for a built-in loss; add it to your function": callable(objective) and l2,
        "fresh draws certify no gap, so there is no tolerance to stop on": sampler and tolerance,
    }
    for problem in (problem for problem, applies in refusals.items() if applies):
        raise InputError(problem)
    if smoothness is not None:
        rule = rules.OGD(1 / arguments.positive("smoothness", smoothness))
    if tolerance is not None:
        tolerance = arguments.positive("tolerance", tolerance, or_zero=True)
    steps = arguments.whole("steps", 1000 if steps is None else steps)
    examples = Examples(objective, arguments.whole("batch", batch), l2, np.random.default_rng(seed))
    if dim is None and start is None and not callable(objective):
        dim = examples.width(data if sampler is None else sampler(examples.random, 1))
    tally = Tally(Learner(domain, dim, rule, start, None, strong_convexity), tolerance)
    if tolerance and rule is None and batch == 1:
        if is_exact and callable(objective):
            search_function(tally, partial(evaluated, objective, step=1))
        else:
            search_loss(tally, objective, data, l2)
        if tally.is_done():
            return tally.solution(rules.Bound(None, "the direct search reached the tolerance"))
    if data is not None:
        return over_epochs(tally, examples, data, 10 if epochs is None else epochs)
    if sampler is not None:
        return over_draws(tally, examples, sampler, steps)
    return _descend(tally, objective, steps, smoothness)


def _descend(tally: Tally, function: Any, steps: int, smoothness: float | None) -> Solution:
    learner, ceiling, is_smooth = tally.learner, math.inf, True
    for step in range(1, steps + 1):
        value, gradient = evaluated(function, point := learner.play(), step)
        is_smooth &= value <= ceiling
        tally.offer(point, value, gradient)
        learner.update(gradient, value)
        if smoothness is not None:  # what smoothness promises of the next value
            move = learner.play() - point
            ceiling = value + float((gradient + smoothness * move / 2) @ move) + tally.rounding
        if is_checkpoint(step) or step == steps or tally.is_done():
            for point in (*tally.averages(), learner.play()):
                tally.offer(point, *(last := evaluated(function, point, step)))
            is_smooth &= last[0] <= ceiling
            tally.note()
            if tally.is_done():
                break
    report = learner.report()
    if smoothness is None:
        return tally.solution(rules.Bound(report.bound, report.bound_reason))
    radius = learner.domain.radius_from(learner.start)
    if not is_smooth:
        return tally.solution(rules.Bound(None, f"the function is not {smoothness:g}-smooth"))
    if radius == math.inf:
        return tally.solution(rules.Bound(None, "the domain is unbounded"))
    bound = smoothness * radius**2 / (2 * learner.rounds)
    return tally.solution(rules.Bound(bound, "the step 1/beta on a smooth function"))
