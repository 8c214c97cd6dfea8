"""Each row's steady score, split among the columns that it came from."""

from collections.abc import Iterable

import numpy as np

from regretless._features.columns import MOST_COLUMNS, Block, Columns
from regretless._features.dicts import LATE_DENSE
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.supervised import predicting
from regretless._jobs.supervised.job import Supervised

#: The column that holds the score of a typical row.
BASE = "(base)"
_MOST_CELLS = 1 << 28


class Explainer:
    """Splits the scores of a model as it stands.

    A share is measured from the column's mean share over the rows learnt. Bins, words, gap flags
    and the parts of a date count toward their column; a cross is a column of its own.
    """

    def __init__(self, model: Supervised) -> None:
        columns = model.encoder.columns or Columns("dict")
        if columns.matrix_width > MOST_COLUMNS or model.source.get("format") == "vw":
            raise InputError("explain gives a column for each feature, and this model has too many")
        if columns.overflows:
            raise InputError(f"explain does not cover dicts with over {LATE_DENSE} numeric keys")
        self.names = [BASE, *(name for name in columns.names if name in columns.settled)]
        self.names += (f"{first}*{second}" for first, second in columns.pairs)
        self.names += map(str, range(columns.matrix_width))
        places = {name: place for place, name in enumerate(self.names)}
        places |= {part: places[name] for part, name in columns.calendar.items()}

        def placed(names: Iterable[str | None]) -> Integers:
            return np.array([0 if name is None else places[name] for name in names], np.int64)

        self._numeric, self._words = placed(columns.numeric), placed(columns.words)
        self._by_key = placed([columns.recipe.by, *columns.numeric])
        self._sources = placed(model.encoder.maker().names)
        owners = placed(name for name, _ in model.encoder.features)
        owners = np.arange(columns.matrix_width) + 1 if columns.matrix_width else owners
        evidence, named = model.stream.evidence, slice(len(owners))
        typical = np.zeros((len(self.names), model.classes.outputs))
        means = evidence.census[named, :1] / max(evidence.surveyed, 1)
        np.add.at(typical, owners, model.stream.learner.tail_weights(named) * means)
        typical[0] = -typical.sum(axis=0) - model.readout().at_centre
        self._typical = np.ascontiguousarray(typical.T)

    def shares(self, model: Supervised, block: Block) -> Floats:
        """(names, rows) shares that add up to each row's score, or that of its likeliest class."""
        if len(block) * len(self.names) > _MOST_CELLS:
            raise InputError(f"an explanation may have {_MOST_CELLS:,} cells. Explain fewer rows")
        shares = np.empty((len(self.names), len(block)))
        outputs = np.zeros(len(block), np.int64)
        if model.classes.outputs > 1:
            outputs = predicting.scores(model, block).argmax(axis=1)
        words = self._words[block.loose.owners] if block.loose else self._words
        by_source = np.concatenate([self._sources, words])

        def fill(part: slice) -> None:
            rows, sources = model.encoder.trace(block, part, None, keeps_sources=True)
            if sources is None:
                owners = rows.slots[rows.starts[0] : rows.starts[-1]].astype(np.int64) + 1
            else:
                owners = by_source[sources[: len(rows.slots)]]
            owners = np.concatenate([self._numeric, owners])
            model.readout().split(rows, outputs[part], owners, self._typical, shares, part.start)
            if (own := model.stream.learner.group_shares(rows)) is not None:
                chosen = own[np.arange(len(rows)), :, outputs[part]]
                shares[self._by_key[: own.shape[1]], part] += chosen.T

        predicting.each_part(model, block, fill)
        return shares


def explainer_of(model: Supervised) -> Explainer:
    """The same one for as long as the model learns nothing."""
    readout = model.readout()
    if "explainer" not in readout.derived:
        readout.derived["explainer"] = Explainer(model)
    return readout.derived["explainer"]
