"""What a supervised model says of rows that teach it nothing."""

from collections.abc import Callable

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.intervals import level_for, surround
from regretless._features.columns import Block
from regretless._ground.struct import Floats
from regretless._ground.threads import in_halves
from regretless._jobs.chunks import chunks, row_size, small_chunks
from regretless._jobs.supervised.job import Supervised
from regretless._rows import Rows

NO_EXPOSURES = np.empty(0)


def predict(model: Supervised, block: Block, live: bool = False, per_class: bool = False) -> Floats:
    """A column for each output or, ``per_class``, for each class."""
    is_pair = per_class and len(model.classes.labels) == 2 and not live
    predictions = np.empty((len(block), 2 if is_pair else model.classes.outputs))
    if live:
        for part in chunks(block):
            rows = model.encoder.encode(block, part)
            model.run(batch := Batch(rows, np.full(len(rows), np.nan), model.classes.outputs))
            predictions[part] = batch.predictions.T
    else:
        readout = model.readout()
        _each_part(model, block, lambda part, rows: readout.apply(rows, predictions[part]))
    return model.probabilities(predictions) if per_class and not is_pair else predictions


def scores(model: Supervised, block: Block) -> Floats:
    """The steady model's, with a column for each output."""
    scores, readout = np.empty((len(block), model.classes.outputs)), model.readout()
    _each_part(model, block, lambda part, rows: readout.apply(rows, scores[part], raw=True))
    return scores


def interval(
    model: Supervised, block: Block, coverage: float, live: bool, exposures: Floats | None
) -> Floats:
    """The (rows, 2) lower and upper ends of each row's prediction interval."""
    ends, level = np.empty((len(block), 2)), level_for(coverage)
    centres = predict(model, block, live) if live else None

    def fill(part: slice, rows: Rows) -> None:
        if centres is None:
            model.readout().apply(rows, own := np.empty((len(rows), 1)))
        else:
            own = centres[part]
        scaled = NO_EXPOSURES if exposures is None else exposures[part]
        surround(model.stream.intervals, rows, own, scaled, ends[part], level, live)

    _each_part(model, block, fill)
    return ends


def _each_part(model: Supervised, block: Block, use: Callable[[slice, Rows], None]) -> None:
    """Encode a block that teaches nothing, on two threads if it is large."""

    def half(first: int, last: int) -> None:
        for part in small_chunks(block, model.classes.outputs, first, last):
            use(part, model.encoder.encode(block, part))

    model.encoder.maker()  # so that the threads find it made
    in_halves(half, len(block), len(block) * (row_size(block) + 4 * model.classes.outputs))
