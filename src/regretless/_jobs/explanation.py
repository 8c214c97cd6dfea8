"""Each row's steady score, split among the columns that it came from."""

import numpy as np

from regretless._features.columns import MOST_COLUMNS, Block, Columns
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.supervised import Supervised

#: The column that holds the score of a typical row.
BASE = "(base)"
_MOST_CELLS = 1 << 28


def explained_names(model: Supervised) -> list[str]:
    columns = model.encoder.columns or Columns("dict")
    if columns.matrix_width > MOST_COLUMNS or model.source.get("format") == "vw":
        raise InputError("explain gives a column for each feature, and this model has too many")
    required = set(columns.required)
    names = [BASE, *(name for name in columns.names if name in required)]
    names += (f"{first}*{second}" for first, second in columns.pairs)
    return [*names, *map(str, range(columns.matrix_width))]


def explain(model: Supervised, block: Block, outputs: Integers) -> tuple[list[str], Floats]:
    """Names, and (rows, names) shares that add up to each row's score for its one output.

    A share is measured from the column's mean share over the rows learnt. Bins, words, gap flags
    and the parts of a date count toward their column; a cross is a column of its own.
    """
    if len(block) * block.columns.width > _MOST_CELLS:
        raise InputError(f"an explanation may have {_MOST_CELLS:,} cells. Explain fewer rows")
    columns, encoder, learner = block.columns, model.encoder, model.stream.learner
    whole, quiet = slice(0, len(block)), np.zeros(len(block), bool)
    rows, head = encoder.encode(block, whole, quiet), learner.head_model()
    names = explained_names(model)
    places = {name: place for place, name in enumerate(names)}
    places |= {part: places[name] for part, name in columns.calendar.items()}
    numeric = [places[name] for name in columns.numeric]

    shares = np.zeros((len(block), len(names)))
    shares[:, 0] = head.at_centre[outputs]
    shares[:, numeric] = np.nan_to_num(rows.dense - head.centre) * head.dense_weights.T[outputs]
    if (own := learner.group_shares(rows)) is not None and columns.recipe.by is not None:
        keyed = [places[columns.recipe.by], *numeric][: own.shape[1]]
        shares[:, keyed] += own[np.arange(len(block)), :, outputs]

    entries = slice(rows.starts[0], rows.starts[-1])
    slots, row_of = rows.slots[entries], np.repeat(np.arange(len(block)), np.diff(rows.starts))
    if columns.matrix_width:
        owners, slot_owners = slots + 1, np.arange(columns.matrix_width) + 1
    else:
        sources = encoder.sources(block, whole, quiet)
        source_places = np.array([places[source.column] for source in sources], int)
        owners = source_places[encoder.assign(sources, quiet)[3]]
        if any(name not in places for name, _ in encoder.features):
            raise InputError("explain does not cover dicts with over 64 numeric keys")
        slot_owners = np.array([places[name] for name, _ in encoder.features], int)
    weights = learner.tail_weights(slots)[np.arange(len(slots)), outputs[row_of]]
    np.add.at(shares, (row_of, owners), weights * rows.values[entries])

    evidence, named = model.stream.evidence, slice(len(slot_owners))
    means = np.zeros((len(names), model.classes.outputs))
    typical = evidence.census[named, :1] / max(evidence.surveyed, 1)
    np.add.at(means, slot_owners, learner.tail_weights(named) * typical)
    means[0] = -means.sum(axis=0)
    return names, shares - means.T[outputs]
