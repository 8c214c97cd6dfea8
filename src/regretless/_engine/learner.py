"""What the linear-score loop asks of a learner."""

from typing import ClassVar, NamedTuple

import numpy as np

from regretless._engine.growth import Regrouping
from regretless._engine.scaler import Scaler
from regretless._ground.struct import Floats, Slots, Struct
from regretless._rows import Rows

#: Columns of the (outputs, 3) arrays of scores and predictions that the loop passes around.
LIVE, STEADY, BASELINE = 0, 1, 2


class Linear(NamedTuple):
    """Scores are ``at_centre + (dense - centre) @ dense_weights``, plus the tail's weights.

    A gap in a dense column adds nothing. The last axis of each array of weights is the output.
    """

    centre: Floats
    at_centre: Floats
    dense_weights: Floats

    def intercept(self) -> Floats:
        return np.asarray(self.at_centre - self.centre @ self.dense_weights)


class Learner(Struct):
    """Gives each row scores, then learns from its target."""

    #: The steady scores differ from the live ones.
    has_steady: ClassVar[bool]
    scaler: Scaler
    #: Values that were too wild to learn as they were.
    clips: int

    def prefetch(self, rows: Rows, i: int) -> None:
        """Start fetching what row ``i`` will need."""

    def score(self, rows: Rows, i: int, scores: Floats, predictions: Floats) -> None:
        """Fill the ``LIVE`` column of both arrays, and ``STEADY`` scores. Changes no state."""

    def update(
        self, rows: Rows, i: int, target: float, slopes: Floats, is_new: bool, is_last: bool
    ) -> bool:
        """Learn from the row just scored, or return False if that would overflow.

        ``slopes`` belong to the live scores. ``is_new`` is False on a second pass over the data.
        ``is_last`` marks the end of a ``fit``, when work that was put off is due.
        """
        return True

    def tally(self, slot: int, k: int, amount: float) -> None:
        """Add to the certificate's sum for a slot, which shares a cache line with its weight."""

    def tallies(self) -> Floats:
        """Those sums, shaped (slots, outputs)."""
        raise TypeError(f"{type(self).__name__} keeps no tallies")

    def head_model(self) -> Linear:
        """The steady model's intercept and dense weights."""
        raise TypeError(f"{type(self).__name__} has no steady model")

    def tail_weights(self, slots: Slots | slice) -> Floats:
        """The steady model's weights for some slots, shaped (slots, outputs)."""
        raise TypeError(f"{type(self).__name__} has no steady model")

    def steady_options(self) -> list[int]:
        """The models that could serve as the steady one, the most trusted first."""
        return [0]

    def choose_steady(self, option: int) -> None:
        """Use one of them."""

    def is_settled(self) -> bool:
        """Whether another pass over shuffled rows is sure to gain next to nothing."""
        return False

    def reserve(self, entries: int) -> None:
        """Make room for rows with this many entries in their tail."""

    def regroup(self, outputs: Regrouping) -> None:
        """Rearrange the state for new outputs, ready to be inherited."""
