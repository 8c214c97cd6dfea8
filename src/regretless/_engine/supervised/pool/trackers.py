"""Members that bend the steady model to the last few rows, for streams that drift."""

import numpy as np

from regretless._engine.supervised.growth import Regrouping
from regretless._engine.supervised.pool.members import TRACKER_STEPS
from regretless._ground.struct import Floats, Struct

OFFSET, LEVEL, BOOST, INFORMATION = range(4)


class Trackers(Struct):
    """Each scores ``steady + offset + boost * (steady - level)``, at its own speed.

    ``offset`` follows recent errors, and ``level`` recent steady scores. A drifting offset looks
    like noise to the steady model and flattens it; ``boost`` learns by how much.
    """

    fields: Floats  # (outputs, trackers, 4)
    _steps: Floats

    def __init__(self, outputs: int) -> None:
        self.fields, self._steps = (
            np.zeros((outputs, len(TRACKER_STEPS), 4)),
            np.array(TRACKER_STEPS),
        )

    def score(self, k: int, tracker: int, steady: float) -> float:
        fields = self.fields
        swing = steady - fields[k, tracker, LEVEL]
        return steady + fields[k, tracker, OFFSET] + fields[k, tracker, BOOST] * swing

    def update(
        self,
        k: int,
        tracker: int,
        steady: float,
        slope: float,
        stiffness: float,
        usual: float,
        lag: int,
    ) -> None:
        """``usual`` is the mean stiffness. Adding this row's damps the step.

        With labels ``lag`` rows late, only slower changes can be followed in time.
        """
        fields, step = self.fields, self._steps[tracker] / (1 + lag)
        swing = steady - fields[k, tracker, LEVEL]
        rate = step / (usual + step * stiffness + 1e-300)
        fields[k, tracker, OFFSET] -= rate * slope
        fields[k, tracker, LEVEL] += swing * step / (1 + step)
        information = (
            0.999 * fields[k, tracker, INFORMATION] + (stiffness + usual / 16) * swing * swing
        )
        change = slope * swing / (information + 1e-300)
        fields[k, tracker, BOOST] -= min(max(change, -0.1), 0.1)
        fields[k, tracker, INFORMATION] = information

    def reset(self) -> None:
        for tracker in range(len(self._steps)):
            for field in range(4):
                self.fields[0, tracker, field] = 0.0

    def regroup(self, outputs: Regrouping) -> None:
        self.fields = outputs.apply(self.fields, 0, signed=False)
        self.fields[:, :, [OFFSET, LEVEL]] *= outputs.sign
