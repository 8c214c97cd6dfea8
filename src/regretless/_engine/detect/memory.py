"""The bounded sample of rows that the models are refitted to."""

import numpy as np

from regretless._ground.struct import Floats, Struct

_MOST_ROWS, _LEAST_ROWS, _CELLS = 2048, 256, 1 << 20
_SPAN = 4  # a full memory takes one row in this many at least, so it forgets
_FIRST_FIT, _LONGEST_WAIT = 8, 8192


class Memory(Struct):
    """A reservoir that leans towards recent rows, and the last rows of the open incident."""

    rows: Floats
    offered: int
    aside: Floats
    set_aside: int
    began_at: int
    fit_at: int  # the value of ``offered`` at which the models are next refitted

    def __init__(self, columns: int, coordinates: int) -> None:
        size = min(max(_CELLS // coordinates, _LEAST_ROWS), _MOST_ROWS)
        self.rows, self.aside = np.zeros((size, columns)), np.zeros((size // 4, columns))
        self.fit_at = _FIRST_FIT

    def offer(self, table: Floats) -> None:
        """Perhaps keep the table's one row. The choice depends only on how many came before."""
        place = max(self.offered, 0)
        if place >= len(self.rows):
            mixed = place * 0x5851F42D4C957F2D
            mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D
            place = (((mixed >> 32) & 0xFFFFFFFF) * min(place + 1, _SPAN * len(self.rows))) >> 32
        for j in range(self.rows.shape[1] if place < len(self.rows) else 0):
            self.rows[place, j] = table[0, j]
        self.offered += 1

    def put_aside(self, table: Floats) -> None:
        for j in range(self.aside.shape[1]):
            self.aside[self.set_aside % len(self.aside), j] = table[0, j]
        self.set_aside += 1

    def held(self) -> Floats:
        return self.rows[: self.offered]

    def replace(self, table: Floats) -> None:
        """Start again from these rows."""
        self.rows[: len(table)], self.offered, self.began_at = table, len(table), 0

    def schedule(self, soon: bool = False) -> None:
        """Waits grow with the rows since the start, or since a call that asked for ``soon``."""
        self.began_at = self.offered if soon else self.began_at
        self.fit_at = self.offered + min(
            max(self.offered - self.began_at, _FIRST_FIT), _LONGEST_WAIT
        )
