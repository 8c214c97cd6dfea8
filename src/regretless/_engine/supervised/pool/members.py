"""The pool's members, as columns of arrays of scores, and the notes kept of them."""

from regretless._engine.supervised.batch import FIRST_NOTE, Batch
from regretless._engine.supervised.pool.ladder import RUNGS
from regretless._ground.jit import helper
from regretless._ground.struct import Floats
from regretless.losses import Loss

#: Steps of the members that add to the steady model an offset which follows its recent errors.
TRACKER_STEPS = (0.04, 0.6, 20.0)

NEWTON = RUNGS  # the ladder's rungs come first
#: The members so far are mixed into the live prediction.
MIXED = NEWTON + 1 + len(TRACKER_STEPS)
#: Then come the rungs' averages, which compete with Newton to be the steady model.
MEMBERS = MIXED + RUNGS


@helper
def note_scores(batch: Batch, i: int, first: int, scores: Floats) -> None:
    """Keep the members' scores for a row whose label is late, in its notes from ``first`` on."""
    for k in range(len(scores)):
        for m in range(scores.shape[1]):
            batch.issued[k, FIRST_NOTE + first + m, i] = scores[k, m]


@helper
def swap_noted(
    batch: Batch, i: int, first: int, loss: Loss, scores: Floats, predictions: Floats
) -> None:
    """Exchange the members' scores with those noted, and bring their predictions into line."""
    issued = batch.issued
    for m in range(scores.shape[1]):
        for k in range(len(scores)):
            note = FIRST_NOTE + first + m
            scores[k, m], issued[k, note, i] = issued[k, note, i], scores[k, m]
        loss.respond(scores, m, predictions)
