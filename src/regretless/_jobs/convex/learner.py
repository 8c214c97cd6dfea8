"""``Learner``: online convex optimisation with any loss, domain and rule."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless import domains, rules
from regretless._engine.convex.loop import play_once, take_hint
from regretless._ground.errors import InputError, quoted
from regretless._ground.jit import bind
from regretless._ground.struct import Floats
from regretless._jobs import arguments
from regretless._jobs.convex.course import OVERFLOW, Course
from regretless._jobs.convex.inputs import first_play, rounds_of
from regretless._jobs.convex.outcomes import Hindsight, Played, RegretCurve, RegretReport
from regretless._jobs.convex.risk import Risk, risk_of
from regretless._jobs.parts import own_part
from regretless._jobs.saved import Saved, State
from regretless.losses import Loss, VectorLoss

type AnyLoss = Loss | VectorLoss | str
_DOUBLE = np.dtype(float)


class Learner(Saved):
    """Plays a point of ``domain``, sees a convex loss, and updates.

    Parameters
    ----------
    domain
        From ``regretless.domains``. Regret is counted against its best fixed point.
    dim
        The length of a play.
    rule
        From ``regretless.rules``. The default is ``AdaGradNorm()``, which needs no tuning.
    start
        The first play. By default it is the point of the domain nearest the origin.
    radius
        On an unbounded domain, count regret against points no longer than this.
    strong_convexity
        Your word that each loss given to ``update`` is this strongly convex. It tightens the
        certificate.

    Examples
    --------
    >>> learner = Learner(domains.Ball(1.0), dim=2)
    >>> for target in np.tile([[0.2, 0.0], [0.4, 0.6]], (500, 1)):
    ...     miss = learner.play() - target
    ...     learner.update(2 * miss, loss=miss @ miss)
    >>> learner.average.round(1)
    array([0.3, 0.3])
    """

    kind = "learner"

    def __init__(
        self,
        domain: domains.Domain | str,
        dim: int | None = None,
        rule: rules.Rule | str | None = None,
        start: ArrayLike | None = None,
        radius: float | None = None,
        strong_convexity: float = 0.0,
    ) -> None:
        self.domain: domains.Domain = own_part(domain, domains, domains.Domain)
        self.rule: rules.Rule = own_part(rule or rules.AdaGradNorm(), rules, rules.Rule)
        self.radius = None if radius is None else arguments.positive("radius", radius)
        if self.radius and not isinstance(self.domain, domains.Space):
            raise InputError("radius is for Space. Any other domain is its own set of comparators")
        convexity = arguments.positive("strong_convexity", strong_convexity, or_zero=True)
        self.start = first_play(self.domain, dim, start)
        self.dim, self.strong_convexity = len(self.start), convexity
        self._begin()

    def _begin(self) -> None:
        self._course = Course(
            self.domain, self.rule, self.start, self.radius, self.strong_convexity
        )
        run = self._course.run
        self._play, self._gradient, self._value = run.player.play, run._gradient, run._value.data
        self._shape, self._advance = self._gradient.shape, self._first_advance

    def _first_advance(self) -> bool:
        """Compiling waits until it is needed, because ``run`` has a kernel of its own."""
        if self._course.run.player.looks_ahead:
            name = type(self.rule).__name__
            raise InputError(f"{name} must see each row before it plays, so use run, not update")
        self._advance = bind(play_once, self._course.run)
        return bool(self._advance())

    def play(self, hint: ArrayLike | None = None) -> Floats:
        """The point to play now. ``OptimisticOGD`` takes a ``hint``: a guess at its gradient."""
        if hint is not None:
            if not hasattr(self._course.run.player, "lean"):
                raise InputError(f"{type(self.rule).__name__} takes no hint; OptimisticOGD does")
            self._gradient[:] = arguments.vector("hint", hint, self.dim)
            take_hint(self._course.run)
        return self._play.copy()

    def update(self, gradient: ArrayLike, loss: float | None = None) -> None:
        """Learn from a subgradient of this round's loss at the play, and optionally its value."""
        if (
            type(gradient) is np.ndarray
            and gradient.shape == self._shape
            and gradient.dtype is _DOUBLE
        ):
            self._gradient[...] = gradient
        else:
            self._gradient[...] = arguments.vector("the gradient", gradient, self.dim)
        try:
            self._value[0] = math.nan if loss is None else loss if abs(loss) < 1e150 else None  # type: ignore[call-overload]
        except TypeError, ValueError:
            raise InputError(f"loss must be one finite number, not {quoted(loss)}") from None
        if not self._advance():
            arguments.vector("the gradient", gradient, self.dim)
            raise InputError(f"round {self.rounds}: {OVERFLOW}")

    def run(
        self,
        loss: AnyLoss,
        rows: ArrayLike,
        targets: ArrayLike | None = None,
        l2: float = 0.0,
        batch: int = 1,
        keep_plays: bool = False,
    ) -> Played:
        """Play a round for each row, at compiled speed. An error leaves the learner as it was.

        Parameters
        ----------
        loss
            From ``regretless.losses``. A loss of a score needs ``targets``, and its score is
            ``play @ row``, with no intercept. Classes are -1 and +1, or 0 and 1.
        l2
            Adds ``l2 / 2 * |play|**2`` to each loss.
        batch
            A round's loss is the mean over this many rows.
        keep_plays
            Return every play as well as its loss.
        """
        rounds = rounds_of(loss, rows, targets, l2, self.dim)
        rounds.batch = arguments.whole("batch", batch)
        return self._course.play(rounds, keep_plays)

    def trace(
        self,
        loss: AnyLoss,
        rows: ArrayLike,
        targets: ArrayLike | None = None,
        l2: float = 0.0,
        points: int = 40,
    ) -> RegretCurve:
        """``run`` on a new learner, measuring regret and its bounds at so many ``points``."""
        if self.rounds:
            raise InputError("trace starts from the first round, so it needs a new Learner")
        whole = rounds_of(loss, rows, targets, l2, self.dim)
        if not len(whole.table):
            raise InputError("trace needs at least one row")
        return self._course.trace(whole, arguments.whole("points", points))

    @property
    def rounds(self) -> int:
        """The rounds played so far."""
        return self._course.run.books.rounds

    @property
    def average(self) -> Floats:
        """The mean of the plays so far."""
        return self._course.run.books.plays / self.rounds if self.rounds else self.play()

    def report(self) -> RegretReport:
        """The loss, the certificate and the rule's theorem. It changes nothing."""
        return self._course.report()

    def tracking_bound(self, path_length: float) -> rules.Bound:
        """A bound on the total regret against any sequence of points that moves so far in all."""
        length = arguments.positive("path_length", path_length, or_zero=True)
        if bound := getattr(self._course.run.player, "tracking_bound", None):
            return rules.Bound(*bound(length))
        return rules.Bound(None, f"{type(self.rule).__name__} has no theorem about tracking")

    def hindsight(
        self,
        loss: AnyLoss,
        rows: ArrayLike,
        targets: ArrayLike | None = None,
        l2: float = 0.0,
        tolerance: float | None = None,
        passes: int = 500,
    ) -> Hindsight:
        """Bracket the exact regret, given again all the rows that were played, one a round.

        The search stops when the bracket is ``tolerance`` wide, a round, or after ``passes``.
        """
        rounds = rounds_of(loss, rows, targets, l2, self.dim)
        return self._course.hindsight(rounds, tolerance, passes)

    def risk(
        self,
        independent: bool = False,
        loss_at_most: float | None = None,
        delta: float = 0.05,
        shards: Sequence[Learner] = (),
    ) -> Risk:
        """Online-to-batch bounds for ``average`` (Cesa-Bianchi, Conconi and Gentile, 2004).

        Parameters
        ----------
        independent
            Your word that the rounds were independent draws from one distribution, each used
            once. Nothing is claimed without it, nor after ``run`` has met the same rows twice.
        loss_at_most
            Every possible loss on the domain lies between 0 and this. It is not the largest seen.
        delta
            The chance that a bound fails.
        shards
            Learners of the same domain that ran on other rows. All their plays are averaged.
        """
        ceiling = None if loss_at_most is None else arguments.positive("loss_at_most", loss_at_most)
        courses = [learner._course for learner in (self, *shards)]
        if any(
            (c.comparators, len(c.first)) != (courses[0].comparators, self.dim) for c in courses
        ):
            raise InputError("shards must have the same domain, dim and radius")
        if not self.rounds:
            raise InputError("there are no rounds yet")
        objection = Course.dependence(courses)
        if not (objection or independent):
            objection = "risk bounds need your word that rows are independent: independent=True"
        books, delta = [c.run.books for c in courses], arguments.positive("delta", delta, below=1)
        return risk_of(books, self._course.comparators, ceiling, delta, objection)

    def _settings(self) -> dict[str, Any]:
        names = ("domain", "dim", "rule", "radius", "strong_convexity")
        return {name: getattr(self, name) for name in names}

    def __getstate__(self) -> State:
        return {}, self._course.state() | {"start": self.start}

    def __setstate__(self, state: State) -> None:
        _, arrays = state
        first_play(self.domain, self.dim, arrays["start"])  # only a check: it may change a last bit
        self.start = arrays["start"].astype(float)
        self._begin()
        self._course.restore(arrays)

    def __repr__(self) -> str:
        return f"Learner({self.domain!r}, dim={self.dim}, rule={self.rule!r})"
