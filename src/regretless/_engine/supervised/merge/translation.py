"""How one model's features make up those of a merged model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._ground.struct import Floats, Integers, Mask

NOWHERE = -1


class Translation(NamedTuple):
    """Features are numbered: the constant, then dense columns, then slots.

    Arrays of the merged model's columns say where each was present in the old one: everywhere if
    ``always``, less the rows where its gap flag is on; and otherwise only in those rows.
    """

    columns: Integers  # the new place of each old dense column
    named: Integers  # the new slot of each of the first old slots
    kept: slice  # the slots that keep their numbers
    always: Mask
    flags: Integers  # the old slot of the column's flag, if that was ever on
    #: Where the old flag marked presence and the new one marks gaps: the new one's slot.
    flipped: Integers
    groups: Integers  # the new number of each old key

    def widen(self, values: NDArray[Any], fill: float = 0.0) -> NDArray[Any]:
        """An array by old dense column as one by new column."""
        wide = np.full((len(self.always), *values.shape[1:]), fill, values.dtype)
        wide[self.columns] = values
        return wide

    def add_slots(self, into: NDArray[Any], values: NDArray[Any]) -> None:
        """Add an array by old slot to one by new slot."""
        np.add.at(into, self.named, values[: len(self.named)])
        into[self.kept] += values[self.kept]

    def flags_are_shared(self) -> Mask:
        """Where a flag shared its slot by hashing, so that its rows cannot be told apart."""
        return self.flags >= len(self.named)

    def terms(
        self, scale: Floats, shift: Floats, at_gaps: bool
    ) -> tuple[Integers, Integers, Floats]:
        """Each new feature, but for kept slots, as a sum of old ones times factors.

        A column ``x`` becomes ``scale * x + shift``, with the shift at its gaps too if ``at_gaps``.
        """
        old_head, head = 1 + len(self.columns), 1 + len(self.always)
        dense = np.arange(1, head)
        flagged = (self.flags != NOWHERE) & ~self.flags_are_shared()
        flags, sign = old_head + self.flags, np.where(self.always, -1.0, 1.0)
        flips = self.flipped != NOWHERE
        plain = np.setdiff1d(np.arange(len(self.named)), self.flags[flips])
        shifted, both = flagged & (not at_gaps), flips & flagged
        terms: list[tuple[Any, Any, Any]] = [
            ([0], 0, 1.0),
            (1 + self.columns, np.arange(1, old_head), scale[self.columns]),
            (dense, 0, shift * (self.always | at_gaps)),
            (dense[shifted], flags[shifted], (shift * sign)[shifted]),
            (head + self.named[plain], old_head + plain, 1.0),
            (head + self.flipped[flips], 0, 1.0),
            (head + self.flipped[both], flags[both], -1.0),
        ]
        new, old, factors = zip(*(np.broadcast_arrays(*term) for term in terms), strict=True)
        return np.concatenate(new), np.concatenate(old), np.concatenate(factors)


def as_matrix(terms: tuple[Integers, Integers, Floats], new_size: int, old_size: int) -> Floats:
    """``Translation.terms`` among the first so many features."""
    new, old, factors = terms
    matrix, fits = np.zeros((new_size, old_size)), (new < new_size) & (old < old_size)
    np.add.at(matrix, (new[fits], old[fits]), factors[fits])
    return matrix
