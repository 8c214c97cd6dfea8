"""Rows that are ready to be learnt."""

from typing import NamedTuple

import numpy as np

from regretless._engine.supervised.batch import NO_WEIGHTS
from regretless._features.columns import Block
from regretless._ground.struct import Floats, Mask
from regretless._jobs.supervised.classes import Classes


class Lesson(NamedTuple):
    """Rows and targets that have passed every check, with the classes that they call for."""

    block: Block
    targets: Floats
    classes: Classes
    #: From ``row_weights``.
    weights: Floats | None = None
    exposures: Floats | None = None

    def teaches(self) -> Mask:
        return ~np.isnan(self.weighted()[0])

    def weighted(self) -> tuple[Floats, Floats]:
        """The targets and weights of a ``Batch``. A weight of 0 becomes a blank target.

        A count over an exposure is a rate, weighted by that exposure. For the Poisson loss that is
        the same as an offset of its logarithm.
        """
        if self.weights is None and self.exposures is None:
            return self.targets, NO_WEIGHTS
        both = np.ones((len(self.targets), 2))
        both *= 1.0 if self.exposures is None else self.exposures[:, None]
        both[:, 0] *= 1.0 if self.weights is None else self.weights
        rates = np.full(len(both), np.nan)
        return np.divide(self.targets, both[:, 1], out=rates, where=both[:, 0] > 0), both
