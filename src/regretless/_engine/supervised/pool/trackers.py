"""Members that bend the steady model to the last few rows, for streams that drift."""

import numpy as np

from regretless._engine.supervised.pool.members import NEWTON, TRACKER_STEPS
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground import lanes
from regretless._ground.struct import Floats, Struct

OFFSET, LEVEL, BOOST, INFORMATION = range(4)


class Trackers(Struct):
    """Each scores ``steady + offset + boost * (steady - level)``, at its own speed.

    ``offset`` follows recent errors, and ``level`` recent steady scores. A drifting offset looks
    like noise to the steady model and flattens it; ``boost`` learns by how much.

    They are the last three of four lanes. The first lies over Newton's column, and is idle.
    """

    fields: Floats  # (outputs, 4, lanes)
    _steps: Floats

    def __init__(self, outputs: int) -> None:
        self.fields = np.zeros((outputs, 4, lanes.WIDTH))
        self._steps = np.array([0.0, *TRACKER_STEPS])

    def field(self, k: int, which: int) -> lanes.Lanes:
        return lanes.load(self.fields, (k, which, 0))

    def scores(self, k: int, steady: float) -> lanes.Lanes:
        return (
            steady + self.field(k, OFFSET) + self.field(k, BOOST) * (steady - self.field(k, LEVEL))
        )

    def update(
        self, k: int, steady: float, slopes: Floats, stiffnesses: Floats, usual: float, lag: int
    ) -> None:
        """``usual`` is the mean stiffness. Adding this row's damps the step.

        With labels ``lag`` rows late, only slower changes can be followed in time.
        """
        slope, stiffness = lanes.load(slopes, (k, NEWTON)), lanes.load(stiffnesses, (k, NEWTON))
        step, swing = lanes.load(self._steps, (0,)) / (1 + lag), steady - self.field(k, LEVEL)
        offset = self.field(k, OFFSET) - step * slope / (usual + step * stiffness + 1e-300)
        information = 0.999 * self.field(k, INFORMATION) + (stiffness + usual / 16) * swing * swing
        change = lanes.within(slope * swing / (information + 1e-300), -0.1, 0.1)
        lanes.store(self.fields, (k, OFFSET, 0), offset)
        lanes.store(self.fields, (k, LEVEL, 0), self.field(k, LEVEL) + swing * (step / (1 + step)))
        lanes.store(self.fields, (k, BOOST, 0), self.field(k, BOOST) - change)
        lanes.store(self.fields, (k, INFORMATION, 0), information)

    def reset(self) -> None:
        for which in range(4):
            lanes.store(self.fields, (0, which, 0), lanes.zeros_like(self.fields))

    def regroup(self, outputs: Regrouping) -> None:
        self.fields = outputs.apply(self.fields, 0, signed=False)
        self.fields[:, [OFFSET, LEVEL]] *= outputs.sign
