"""One run of the vector loop, with what is known of its losses and its rows."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._engine.convex.best_fixed import Bracket, Objective, bracket
from regretless._engine.convex.loop import Run, play_rounds
from regretless._engine.convex.objectives import objective_of
from regretless._engine.convex.rounds import Rounds
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats, Integers, Struct
from regretless._jobs import arguments
from regretless._jobs.convex.outcomes import Hindsight, Played, RegretCurve, RegretReport
from regretless.domains import Ball, Domain
from regretless.losses import Loss
from regretless.rules import Premises, Rule

OVERFLOW = (
    "the play, its loss or its gradient is too large or not a number. The step may be too large, "
    "or the loss may have no minimum or no value here"
)
_CELLS = 1 << 22  # between chances for Ctrl-C
_REMEMBERED = 64  # tables; a second pass begins with one of the first
_FEWEST_TO_RECOGNISE = 10  # rows; fewer may well come again by chance


def search(
    objective: Objective,
    domain: Domain,
    tolerance: float | None,
    passes: int,
    loss: float,
    start: Floats | None = None,
) -> tuple[Bracket, float]:
    """The bracket, and the width a row that was asked of it. ``loss`` is the run's, a row."""
    if tolerance is None:
        tolerance = (1e-7 if objective.is_smooth else 1e-4) * min(10 * abs(loss), 1.0)
    tolerance = arguments.positive("tolerance", tolerance, or_zero=True)
    return bracket(
        objective, domain, tolerance, arguments.whole("passes", passes), start
    ), tolerance


class Course(Struct):
    run: Run
    #: Rounds whose losses were seen, and not just their gradients, and what holds of them all.
    seen: int
    strong_convexity: float
    exp_concavity: float
    may_be_negative: bool
    fingerprints: Integers  # of the first tables
    tables: int
    repeated: bool
    is_uneven: bool  # a batch was short
    fingerprint: int  # of every row seen

    def __init__(
        self, domain: Domain, rule: Rule, first: Floats, radius: float | None, convexity: float
    ) -> None:
        self.domain, self.rule, self.first = domain, rule, first
        self.run = Run(rule.start(domain, first), convexity)
        self.comparators = Ball(radius) if radius else domain
        self.strong_convexity = self.exp_concavity = math.inf
        self.fingerprints = np.zeros(_REMEMBERED, np.int64)
        self.extent = domain.radius_from(np.zeros(len(first)))

    def play(self, rounds: Rounds, keep_plays: bool = False) -> Played:
        """Play every round, or none of them."""
        self.rule.check_loss(rounds.loss, rounds.l2)
        if self.run.player.looks_ahead and rounds.batch > 1:
            raise InputError(f"{type(self.rule).__name__} takes one row a round, not a batch")
        known, rows, dim = rounds.constants(self.extent), len(rounds.order), len(self.first)
        count, rounds.convexity = -(-rows // rounds.batch), known.strong_convexity
        losses, plays = np.empty(count), np.empty((count, dim * keep_plays))
        before = {name: array.copy() for name, array in self.run.state().items()}
        stride = max(_CELLS // (dim * (dim if self.rule.second_order else rounds.batch)), 1)
        try:
            for start in range(0, count, stride):
                stop = min(start + stride, count)
                if (reached := play_rounds(self.run, rounds, start, stop, losses, plays)) < stop:
                    raise RowError(int(rounds.order[reached * rounds.batch]), None, OVERFLOW)
        except BaseException:
            self.run.restore(before)
            raise
        if count:
            least_share = (rows % rounds.batch or rounds.batch) / rounds.batch
            self.strong_convexity = min(self.strong_convexity, known.strong_convexity * least_share)
            self.exp_concavity = min(self.exp_concavity, known.exp_concavity)
            self.may_be_negative |= not isinstance(rounds.loss, Loss)
            self.seen += count
            self.remember(rounds, is_uneven=least_share < 1)
        return Played(losses, plays if keep_plays else None)

    def remember(self, rounds: Rounds, is_uneven: bool) -> None:
        self.is_uneven |= is_uneven
        self.fingerprint = (self.fingerprint + rounds.fingerprint) % (1 << 63)
        if len(rounds.table) >= _FEWEST_TO_RECOGNISE:
            self.repeated |= rounds.fingerprint in self.fingerprints[: self.tables]
            if self.tables < _REMEMBERED:
                self.fingerprints[self.tables], self.tables = rounds.fingerprint, self.tables + 1

    @staticmethod
    def dependence(courses: Sequence[Course]) -> str:
        """Why these runs' rounds cannot be independent draws of one kind, if they cannot."""
        prints = np.concatenate([course.fingerprints[: course.tables] for course in courses])
        if any(course.repeated for course in courses) or len(set(prints)) < len(prints):
            return "the same rows were played twice, so the plays are not independent of them"
        if any(course.run.player.looks_ahead for course in courses):
            return "this rule sees each row before it plays, so its average has no risk bound"
        if any(course.is_uneven for course in courses):
            return "a last batch was short, so the rounds were not all drawn alike"
        return ""

    def premises(self) -> Premises:
        radius = self.comparators.radius_from(self.first)
        if self.seen:
            return Premises(self.strong_convexity, self.exp_concavity, radius)
        return Premises(self.run._convexity or None, None, radius)

    def describe(self) -> str:
        return f"the best fixed weights {self.comparators.describe()}"

    def report(self) -> RegretReport:
        books = self.run.books
        regret = books.sums().regret_at_most(self.comparators)
        if self.seen == books.rounds and not self.may_be_negative:
            regret = min(regret, books.loss)
        bound, reason = self.run.player.bound(self.premises())
        if bound is not None and 0 < self.seen < books.rounds:
            reason += ", if the losses given to update are curved like those given to run"
        return RegretReport(
            books.rounds,
            books.loss if books.valued == books.rounds else None,
            regret if regret < math.inf else None,
            bound,
            reason,
            self.describe(),
        )

    def hindsight(self, rounds: Rounds, tolerance: float | None, passes: int) -> Hindsight:
        report, rows = self.report(), len(rounds.table)
        if rows != report.rounds or not rows:
            raise InputError(f"hindsight needs all {report.rounds:,} rounds played, not {rows:,}")
        if report.total_loss is None:
            raise InputError("hindsight needs every round's loss, and some updates gave none")
        if self.seen == rows and rounds.fingerprint != self.fingerprint:
            raise InputError("hindsight needs the rows that were played, and these differ")
        loss = report.total_loss / rows
        rounds.convexity = rounds.constants(self.extent).strong_convexity
        found, width = search(objective_of(rounds), self.comparators, tolerance, passes, loss)
        least = found.least
        if report.total_regret_at_most is not None:
            least = max(least, report.total_loss - report.total_regret_at_most)
        gap = max(found.value - least, 0.0) / rows
        figures = (loss, found.value / rows, gap)
        return Hindsight(
            rows, *figures, found.point, None, self.describe(), found.passes, gap <= width
        )

    def trace(self, whole: Rounds, points: int) -> RegretCurve:
        def part(start: int, stop: int) -> Rounds:
            rows = slice(start, stop)
            return type(whole)(whole.loss, whole.table[rows], whole.targets[rows], whole.l2)

        stops = np.unique(np.geomspace(len(whole.table), 1, points).round().astype(int)).tolist()
        figures, before = [], {name: array.copy() for name, array in self.state().items()}
        for start, stop in zip([0, *stops], stops, strict=False):
            try:
                self.play(part(start, stop))
            except RowError as error:
                self.restore(before)
                raise RowError(start + error.row, None, error.problem) from None
            report, found = self.report(), self.hindsight(part(0, stop), None, 500)
            regret = found.regret_at_least * stop
            figures.append((stop, regret, report.total_regret_at_most, report.total_bound))
        return RegretCurve(*np.array(figures, float).T)
