"""The pool's members, as columns of its arrays of scores."""

from regretless._engine.supervised.pool.ladder import RUNGS

#: Steps of the members that add to the steady model an offset which follows its recent errors.
TRACKER_STEPS = (0.04, 0.6, 20.0)

NEWTON = RUNGS  # the ladder's rungs come first
FIRST_TRACKER = NEWTON + 1
#: The members so far are mixed into the live prediction.
MIXED = FIRST_TRACKER + len(TRACKER_STEPS)
#: Then come the rungs' averages, which compete with Newton to be the steady model.
MEMBERS = MIXED + RUNGS
