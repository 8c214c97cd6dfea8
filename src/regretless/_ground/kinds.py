"""What machine code assumes of a struct."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True, eq=False)  # there is one of each, so it is quick to hash
class Kind:
    """``owner`` supplies methods and constants. Each field is a name, a type and a word offset.

    A field's type is that of a number, an array's element type and axes, or a child's kind.
    """

    owner: type
    fields: tuple[tuple[str, Any, int], ...]

    @cached_property
    def is_built_in(self) -> bool:
        children = (own for _, own, _ in self.fields if isinstance(own, Kind))
        ours = self.owner.__module__.startswith("regretless.")
        return ours and all(child.is_built_in for child in children)

    def __repr__(self) -> str:
        """The same in every process, so it can name a file."""
        types = (
            f"{own[0].num}:{own[1]}" if type(own) is tuple else own for _, own, _ in self.fields
        )
        return f"{self.owner.__module__}.{self.owner.__qualname__}{[*types]}"
