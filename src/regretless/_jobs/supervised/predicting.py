"""What a supervised model says of rows that teach it nothing."""

from collections.abc import Callable

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.intervals import level_for, surround
from regretless._features.columns import Block
from regretless._ground.layout import in_place
from regretless._ground.struct import Floats
from regretless._ground.threads import in_halves
from regretless._jobs.chunks import chunks, row_size, small_chunks
from regretless._jobs.supervised.job import Supervised

NO_EXPOSURES = np.empty(0)


def predict(model: Supervised, block: Block, live: bool = False, per_class: bool = False) -> Floats:
    """A column for each output or, ``per_class``, for each class."""
    is_pair = per_class and len(model.classes.labels) == 2 and not live
    predictions = np.empty((len(block), 2 if is_pair else model.classes.outputs))
    if live:
        for part in chunks(block.checked()):
            rows = model.encoder.encode(block, part)
            model.run(batch := Batch(rows, np.full(len(rows), np.nan), model.classes.outputs))
            predictions[part] = batch.predictions.T
    else:
        _apply_steady(model, block, predictions, raw=False)
    return model.probabilities(predictions) if per_class and not is_pair else predictions


def scores(model: Supervised, block: Block) -> Floats:
    """The steady model's, with a column for each output."""
    _apply_steady(model, block, scores := np.empty((len(block), model.classes.outputs)), raw=True)
    return scores


def _apply_steady(model: Supervised, block: Block, out: Floats, raw: bool) -> None:
    readout, encoder = model.readout(), model.encoder
    if not block.columns.are_plain_numbers:

        def fill(part: slice) -> None:
            readout.apply(encoder.encode(block, part), out[part], raw)

        each_part(model, block.checked(), fill)
        return
    # Numbers need no encoding, once the weights of their gap flags are part of the model.
    if "plain" not in readout.derived:
        readout.derived["plain"] = readout.without_flags(*encoder.flags())

    def half(first: int, last: int) -> None:
        for part in chunks(block, first, last):
            if not readout.derived["plain"].apply_to_table(
                in_place(block.dense, part), out[part], raw
            ):
                block.checked()  # which names the place

    _in_halves(model, block, half)


def interval(
    model: Supervised, block: Block, coverage: float, live: bool, exposures: Floats | None
) -> Floats:
    """The (rows, 2) lower and upper ends of each row's prediction interval."""
    ends, level = np.empty((len(block), 2)), level_for(coverage)
    centres = predict(model, block, live) if live else None

    def fill(part: slice) -> None:
        rows = model.encoder.encode(block, part)
        if centres is None:
            model.readout().apply(rows, own := np.empty((len(rows), 1)))
        else:
            own = centres[part]
        scaled = NO_EXPOSURES if exposures is None else exposures[part]
        surround(model.intervals, rows, own, scaled, ends[part], level, live)

    each_part(model, block, fill)
    return ends


def each_part(
    model: Supervised, block: Block, use: Callable[[slice], None], are_kept: bool = False
) -> None:
    """Go through a block that teaches nothing, on two threads if it is large."""

    def half(first: int, last: int) -> None:
        small = small_chunks(block, model.classes.outputs, first, last)
        for part in chunks(block, first, last) if are_kept else small:
            use(part)

    model.encoder.maker()  # so that the threads find it made
    _in_halves(model, block, half)


def _in_halves(model: Supervised, block: Block, half: Callable[[int, int], None]) -> None:
    in_halves(half, len(block), len(block) * (row_size(block) + 2 * model.classes.outputs))
