"""What the linear-score loop asks of a learner."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground.struct import Floats, Slots, Struct
from regretless._rows import Rows


class Linear(NamedTuple):
    """Scores are ``at_centre + (dense - centre) @ dense_weights``, plus the tail's weights.

    A gap in a dense column adds nothing. The last axis of each array of weights is the output.
    """

    centre: Floats
    at_centre: Floats
    dense_weights: Floats

    def intercept(self) -> Floats:
        return np.asarray(self.at_centre - self.centre @ self.dense_weights)


class Learner(Struct, ABC):
    """Gives each row scores, then learns from its target."""

    #: How many numbers ``note`` keeps for each output.
    notes: ClassVar[int] = 0
    scaler: Scaler
    rows: int  # updates so far, over all passes
    clips: int  # values that were too wild to learn as they were
    _slots: int

    @abstractmethod
    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        """Fill in row ``i``'s results, changing no state, and prefetch for row ``upcoming``."""

    @abstractmethod
    def update(self, batch: Batch, i: int, is_last: bool) -> bool:
        """Learn from the row just scored, or return False if that would overflow."""

    @abstractmethod
    def head_model(self) -> Linear:
        """The steady model's intercept and dense weights."""

    @abstractmethod
    def tail_weights(self, slots: Slots | slice) -> Floats:
        """The steady model's weights for some slots, shaped (slots, outputs)."""

    @abstractmethod
    def regroup(self, outputs: Regrouping) -> None:
        """Rearrange the state for new outputs, ready to be inherited."""

    def note(self, batch: Batch, i: int) -> None:
        """Put in ``batch.issued`` what ``update`` must know of how the row was just scored."""

    def finish(self) -> None:
        """After a batch: leave nothing that was learnt in scratch space."""

    def group_shares(self, rows: Rows) -> Floats | None:
        """What each row's key adds to its steady scores: (rows, 1 + first columns, outputs)."""
        return None

    def reserve(self, longest_tail: int) -> None:
        """Make any scratch space that rows with so many entries need."""

    def steady_options(self) -> list[int]:
        """The models that could serve as the steady one, the most trusted first."""
        return [0]

    def choose_steady(self, option: int) -> None:
        """Use one of them."""

    def is_settled(self) -> bool:
        """Whether another pass over shuffled rows is sure to gain next to nothing."""
        return False
