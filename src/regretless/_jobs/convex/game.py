"""Zero-sum matrix games, solved by two no-regret players."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless import rules
from regretless._engine.convex.duel import Duel, fight
from regretless._ground.struct import Floats
from regretless._jobs import arguments
from regretless._jobs.convex.outcomes import paragraphs
from regretless._jobs.parts import own_part
from regretless.domains import Simplex

#: For payoffs within 1 of 0. The theorem covers the last; most games allow far larger ones.
_STEPS = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5)
_WOBBLE = 16
_CELLS = 1 << 28  # between chances for Ctrl-C


@dataclass(frozen=True, repr=False, eq=False)
class Equilibrium:
    """Mixed strategies. The game's value lies between ``value_at_least`` and ``value_at_most``."""

    row: Floats
    column: Floats
    #: What ``column`` wins against any reply.
    value_at_least: float
    #: What ``row`` loses against any reply.
    value_at_most: float
    rounds: int
    converged: bool
    #: The gap after so many rounds, shaped (checks, 2).
    history: Floats

    @property
    def value(self) -> float:
        """The middle of the bracket, so within ``gap / 2`` of the game's value."""
        return self.value_at_least / 2 + self.value_at_most / 2

    @property
    def gap(self) -> float:
        """The duality gap: what the two players together could gain by changing."""
        return max(self.value_at_most - self.value_at_least, 0.0)

    def __repr__(self) -> str:
        return paragraphs(
            f"Value {self.value:.6g}, with a duality gap of {self.gap:.2g} after {self.rounds:,} "
            f"rounds{'' if self.converged else ', short of the tolerance'}",
            *(
                f"{name}: {np.array2string(side, precision=4, suppress_small=True, threshold=12)}"
                for name, side in (("Row", self.row), ("Column", self.column))
            ),
        )


def solve_game(
    payoffs: ArrayLike,
    tolerance: float | None = None,
    rounds: int = 1_000_000,
    rule: rules.Rule | str | None = None,
) -> Equilibrium:
    """Solve the zero-sum game in which the row player pays ``row @ payoffs @ column``.

    Parameters
    ----------
    payoffs
        A matrix. The row player minimises, and the column player maximises.
    tolerance
        Stop at this duality gap. The default is 1e-4 of half the payoffs' range.
    rounds
        Stop after this many rounds. Each costs one sweep of the matrix.
    rule
        What both players use, on payoffs scaled to lie between -1 and 1. The default is optimistic
        ``Hedge``, whose gap at a step of 1/2 is at most ``(2 ln(rows * columns) + 1) / rounds``
        (Syrgkanis et al., 2015). It tries larger steps first, and gives each up once it falls
        behind the same formula or the plays fail to settle.

    Examples
    --------
    >>> solution = solve_game([[2, -1], [-1, 1]])
    >>> solution.row.round(2), round(solution.value, 3)
    (array([0.4, 0.6]), 0.2)
    """
    table, most = arguments.matrix("payoffs", payoffs), arguments.whole("rounds", rounds)
    middle, spread = table.max() / 2 + table.min() / 2, table.max() / 2 - table.min() / 2
    if tolerance is None:
        tolerance = 1e-4 * spread
    search = _Search(table, arguments.positive("tolerance", tolerance, or_zero=True), most)
    scaled = (table - middle) / (spread or 1.0)
    if rule is not None:
        search.play(scaled, own_part(rule, rules, rules.Rule), math.inf)
    for step in _STEPS if rule is None else ():
        promise = spread * (math.log(table.size) / step + 1) if step > _STEPS[-1] else math.inf
        search.play(scaled, rules.Hedge(step, optimism=1.0), promise)
    return search.result()


class _Search:
    """Keeps each side's safest strategy so far, always judged on the caller's own matrix."""

    def __init__(self, table: Floats, tolerance: float, most: int) -> None:
        self.table, self.tolerance, self.most, self.rounds = table, tolerance, most, 0
        self.row, self.column = (Simplex().centre(size) for size in table.shape)
        self.high, self.low = math.inf, -math.inf
        self.history: list[Any] = []
        self.consider(self.row[None], self.column[None])

    def consider(self, rows: Floats, columns: Floats) -> float:
        """Take the best of these strategies, given as weights. Returns the first pair's gap."""
        rows, columns = (side / side.sum(axis=1, keepdims=True) for side in (rows, columns))
        highs, lows = (rows @ self.table).max(axis=1), (columns @ self.table.T).min(axis=1)
        if highs.min() < self.high:
            self.row, self.high = rows[highs.argmin()], float(highs.min())
        if lows.max() > self.low:
            self.column, self.low = columns[lows.argmax()], float(lows.max())
        return float(highs[0] - lows[0])

    def play(self, scaled: Floats, rule: rules.Rule, promise: float) -> None:
        """Play until done, or until the plays wobble or their gap passes ``promise / rounds``."""
        players = (rule.start(Simplex(), Simplex().centre(size)) for size in scaled.shape)
        duel = Duel(scaled, *players)
        sums = (duel.row_plays, duel.column_plays)
        while self.high - self.low > self.tolerance and self.rounds < self.most:
            stride = min(max(duel.rounds // 4, 16), _CELLS // scaled.size + 1)
            stride, before = min(stride, self.most - self.rounds), [side.copy() for side in sums]
            fight(duel, stride - 1)
            previous = np.append(duel.row.play, duel.column.play)
            fight(duel, 1)
            move = np.abs(np.append(duel.row.play, duel.column.play) - previous).sum()
            self.rounds += stride
            # The theorem is about the whole average, but recent plays are often far better.
            sides = zip(sums, before, (duel.row.play, duel.column.play), strict=True)
            gap = self.consider(*(np.array([s, s - old, last]) for s, old, last in sides))
            self.history.append((self.rounds, self.high - self.low))
            # With a sound step, the squared moves of all rounds add up to about ln(size).
            wobbles = move**2 * duel.rounds > _WOBBLE * math.log(scaled.size)
            if promise < math.inf and (wobbles or gap * duel.rounds > promise):
                return

    def result(self) -> Equilibrium:
        done, history = self.high - self.low <= self.tolerance, np.reshape(self.history, (-1, 2))
        return Equilibrium(self.row, self.column, self.low, self.high, self.rounds, done, history)
