"""A row that dicts are encoded into, one after another, with nothing allocated."""

from typing import Any

import numpy as np

from regretless._features.encoder import Encoder
from regretless._features.maker import Maker, Makings
from regretless._features.shortcut import IGNORE, KEEP, REFUSE, Shortcut
from regretless._ground.jit import bind, kernel
from regretless._rows import Rows

#: What ``fill`` did: nothing, encoded the dict, or that and gave new features their slots.
REFUSED, FILLED, NAMED_MORE = range(3)


class StandingRow:
    """For an encoder's columns as they are now. ``room`` is for a dict's loose entries."""

    def __init__(self, encoder: Encoder, room: int) -> None:
        columns = encoder.columns
        assert columns is not None
        self.encoder, self.columns, self.room = encoder, columns, room
        self._texts = (*columns.text, *filter(None, [columns.recipe.by]))
        awaited = columns.awaited if columns.overflows else ()
        self._shortcut = own = Shortcut(columns.numeric, self._texts, (), awaited, room)
        own.strangers = KEEP if columns.overflows else REFUSE
        self.rows, count = Rows(own.dense), len(columns.text)
        makings = Makings(self.rows, np.zeros(1, bool), own.keys[:count, None])
        makings.provide(
            encoder.maker().first_loose + room,
            own.keys[count:] if columns.recipe.by else None,
            (own.loose_starts, own.loose_keys, own.loose_values) if columns.overflows else None,
            has_values=True,
        )
        #: Takes a dict and whether it teaches. After ``NAMED_MORE``, call ``name_news``.
        self.fill = bind(_fill, own, encoder.maker(), makings)

    @staticmethod
    def suits(encoder: Encoder) -> bool:
        columns = encoder.columns
        if columns is None or not encoder.has_learnt:
            return False
        return not (columns.matrix_width or columns.dates or columns.words or columns.recipe.time)

    def serves(self, encoder: Encoder, room: int) -> bool:
        return encoder is self.encoder and encoder.columns is self.columns and room == self.room

    def name_news(self, row: dict[Any, Any]) -> None:
        spelt = {str(key): value for key, value in row.items()} if self._texts else {}
        names = self._shortcut.loose_names(row) if self.columns.overflows else []
        texts = [[spelt.get(name)] for name in self._texts]
        self.encoder.name_news(texts, 0, lambda entry: (names[entry], None))


@kernel
def _fill(shortcut: Shortcut, maker: Maker, makings: Makings, row: Any, teaches: bool) -> int:
    if shortcut.strangers != KEEP:
        shortcut.strangers = REFUSE if teaches else IGNORE
    makings.teaches[0], named = teaches, maker.vocabulary.count
    if not (shortcut.read(row) and maker.make(makings)):
        return REFUSED
    dense = makings.rows.dense
    for j in range(dense.shape[1] if maker.zeroes_gaps else 0):
        dense[0, j] = 0.0 if np.isnan(dense[0, j]) else dense[0, j]
    return FILLED if maker.vocabulary.count == named else NAMED_MORE
