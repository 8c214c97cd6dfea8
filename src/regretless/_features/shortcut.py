"""One dict at a time, as River passes rows."""

import math
import struct
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from operator import getitem, itemgetter
from typing import Any

from numpy.typing import NDArray

_NOTHING: dict[Any, Any] = {}


class Shortcut:
    """Moves a dict into standing buffers in about the time of one Python call.

    Its ``numeric`` values go to ``dense``, with NaN for a gap. Each of its ``text`` values is
    looked up in that key's own mapping, and the results go to ``codes``. ``idle`` keys are ignored.
    """

    def __init__(
        self,
        numeric: Sequence[Any],
        text: Mapping[Any, Mapping[Any, int]],
        dense: NDArray[Any],
        codes: NDArray[Any],
        idle: Sequence[Any] = (),
    ) -> None:
        self.blank = dict.fromkeys(numeric, math.nan) | dict.fromkeys([*text, *idle])
        self._size, self._count, self._codes = len(self.blank), len(numeric), list(text.values())
        self._values = itemgetter(*self.blank) if self._size > 1 else None
        self._pack_numbers, self._pack_codes = (
            partial(struct.Struct(f"{own.size}{own.dtype.char}").pack_into, own.data, 0)
            for own in (dense, codes)
        )

    def fill(self, row: Any) -> dict[Any, Any] | None:
        """Returns the items that have no place, or None if some value needs a closer look.

        The caller must still check that the numbers are finite.
        """
        try:
            values, others = None, _NOTHING
            if len(row) == self._size and type(row) is dict and self._values:
                try:  # noqa: SIM105
                    values = self._values(row)
                except KeyError:
                    pass
            if values is None:
                whole = {**self.blank, **row}
                values = tuple(whole.values())
                if len(whole) > self._size:
                    others = dict(islice(whole.items(), self._size, None))
            numbers = values[: self._count]
            try:
                self._pack_numbers(*numbers)
            except struct.error:
                self._pack_numbers(*[math.nan if value is None else value for value in numbers])
            if self._codes:
                self._pack_codes(*map(getitem, self._codes, values[self._count :]))
        except (KeyError, TypeError, OverflowError, struct.error):
            return None
        return others
