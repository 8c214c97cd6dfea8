"""Blend each row and learn from whichever truth has come due; and, apart from that, keep score."""

import math

import numpy as np

from regretless._engine.blend.panel import Panel
from regretless._engine.blend.scoreboard import Scoreboard
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct


class Rounds(Struct):
    """Rows to blend, and room for the results."""

    forecasts: Floats
    targets: Floats
    #: Empty, or what was really predicted at the time; NaN where that is this call's prediction.
    issued: Floats
    predictions: Floats
    #: Empty, or the weights that each row was blended with.
    weights: Floats
    #: The rows are only to be predicted.
    frozen: bool
    #: How many have been blended.
    done: int

    def __init__(
        self,
        forecasts: Floats,
        targets: Floats | None = None,
        issued: Floats | None = None,
        keep_weights: bool = False,
    ) -> None:
        rows, count = forecasts.shape
        self.forecasts, self.frozen = forecasts, targets is None
        self.targets = np.empty(0) if targets is None else targets
        self.issued = np.empty(0) if issued is None else issued
        self.predictions, self.weights = np.empty(rows), np.zeros((rows * keep_weights, count))


class Blend(Struct):
    """Everything that one blend has learnt."""

    panel: Panel
    scoreboard: Scoreboard
    #: A ring of the rows whose truth is not yet due, with room for one more.
    waiting: Floats
    waiting_targets: Floats
    clock: int
    #: Rows scored on a prediction other than the one that the rule learnt from.
    stale: int

    def __init__(self, panel: Panel, delay: int) -> None:
        count, size = len(panel.player.play), delay + 1 if delay else 0
        self.panel, self.scoreboard = panel, Scoreboard(count, panel._loss)
        self.waiting, self.waiting_targets = np.full((size, count), np.nan), np.full(size, np.nan)

    def queue(self, rounds: Rounds, i: int) -> int:
        """Put a row in the ring. Returns the place of the one that has come due."""
        size = len(self.waiting)
        place = self.clock % size
        for k in range(self.waiting.shape[1]):
            self.waiting[place, k] = rounds.forecasts[i, k]
        self.waiting_targets[place] = rounds.targets[i]
        self.clock += 1
        return self.clock % size


@kernel
def blend_rows(blend: Blend, rounds: Rounds) -> bool:
    """Returns False if it stopped early, because the weights overflowed."""
    panel = blend.panel
    for i in range(len(rounds.predictions)):
        prediction = rounds.predictions[i] = panel.combine(rounds.forecasts, i)
        if panel._present and math.isnan(prediction):
            rounds.done = i
            return False
        for k in range(rounds.weights.shape[1] if len(rounds.weights) and panel._present else 0):
            rounds.weights[i, k] = panel._weights[k]
        if rounds.frozen or math.isnan(rounds.targets[i]):
            continue
        target = rounds.targets[i]
        if len(blend.waiting):
            due = blend.queue(rounds, i)
            prediction, target = panel.combine(blend.waiting, due), blend.waiting_targets[due]
        if panel._present and not math.isnan(target):
            panel.teach(prediction, target)
    rounds.done = len(rounds.predictions)
    return True


@kernel
def score_rows(blend: Blend, rounds: Rounds) -> None:
    """Enter the rows that have been blended. Another core can blend the next meanwhile."""
    for i in range(rounds.done):
        prediction, target = rounds.predictions[i], rounds.targets[i]
        if not (math.isnan(prediction) or math.isnan(target)):
            was_issued = len(rounds.issued) > 0 and not math.isnan(rounds.issued[i])
            scored = rounds.issued[i] if was_issued else prediction
            if scored != prediction or len(blend.waiting) > 0:
                blend.stale += 1
            blend.scoreboard.record(rounds.forecasts, i, scored, target)
    blend.scoreboard.products.catch_up()
