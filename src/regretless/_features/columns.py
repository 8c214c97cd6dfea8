"""Which columns a model has, and a batch of rows checked against them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from regretless._features.recipe import Recipe
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.layout import Table, oddities
from regretless._ground.struct import Floats, Integers
from regretless._rows import Rows

if TYPE_CHECKING:
    import polars as pl

MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 1 << 26

#: A named slot's column, and its label: text, ``FLAG``, a bin's number, or None for a number.
type Feature = tuple[str, str | int | None]
#: No text value is empty, so this can stand for a numeric column's gap flag.
FLAG = ""

_DAY_PARTS: tuple[str, ...] = ("month", "weekday", "hour")
#: The categories that a date of each format expands to.
CALENDAR = dict.fromkeys(("ymd", "dmy", "mdy"), _DAY_PARTS)
CALENDAR |= {"ym": ("month",), "my": ("month",), "time": ("hour",)}


@dataclass(frozen=True)
class Columns:
    """A column of ``names`` that is of no kind, and is not the recipe's ``by``, has
    shown only gaps so far."""

    #: What the model first saw. Arrays and matrices have positions; dicts may bring new keys.
    source: Literal["array", "matrix", "table", "dict"]
    names: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    matrix_width: int = 0
    dates: tuple[tuple[str, str], ...] = ()  # each with its format
    words: tuple[str, ...] = ()
    recipe: Recipe = field(default_factory=Recipe)
    #: Dicts have brought more numeric keys than get a column. The others are loose entries.
    overflows: bool = False

    def __post_init__(self) -> None:
        if len(self.names) > MOST_COLUMNS or self.matrix_width > MOST_SPARSE_COLUMNS:
            limit = MOST_SPARSE_COLUMNS if self.matrix_width else MOST_COLUMNS
            raise InputError(f"there are {self.width:,} columns, and the limit is {limit:,}")
        if self.matrix_width and self.required:
            raise InputError("a sparse matrix has no named columns")
        require_distinct(self.names)
        require_distinct(self.numeric + self.categories + self.words)

    def to_facts(self) -> dict[str, Any]:
        facts = {own.name: getattr(self, own.name) for own in fields(self)}
        return facts | {"recipe": asdict(self.recipe)}

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Columns:
        kinds = {
            kind: tuple(map(str, facts[kind])) for kind in ("names", "numeric", "text", "words")
        }
        dates = tuple((str(name), spelling) for name, spelling in facts["dates"])
        own = {"matrix_width": int(facts["matrix_width"]), "recipe": Recipe.of(**facts["recipe"])}
        return cls(facts["source"], dates=dates, overflows=bool(facts["overflows"]), **kinds, **own)  # type: ignore[arg-type]

    @cached_property
    def calendar(self) -> dict[str, str]:
        """Each part of a date, such as ``day.weekday``, with its column."""
        return {f"{name}.{part}": name for name, form in self.dates for part in CALENDAR[form]}

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return (*self.text, *self.calendar)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns that every table must have."""
        by = () if self.recipe.by is None else (self.recipe.by,)
        return (*self.numeric, *self.text, *(name for name, _ in self.dates), *self.words, *by)

    @cached_property
    def settled(self) -> frozenset[str]:
        return frozenset(self.required)

    @cached_property
    def awaited(self) -> frozenset[str]:
        """Names that are promised a column, though they have shown no value yet."""
        return frozenset(self.names) - self.settled

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        return self.recipe.pairs(self.numeric + self.categories)

    @cached_property
    def are_plain_numbers(self) -> bool:
        """Whether a row's only other features are its gap flags."""
        has_more = self.matrix_width or self.overflows or self.recipe.bins or self.pairs
        return self.required == self.numeric and not has_more

    @property
    def width(self) -> int:
        return self.matrix_width or len(self.names)

    @cached_property
    def numeric_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.numeric)}

    def adding(self, numeric: Sequence[str], text: Sequence[str]) -> Columns:
        """These columns and some more, or with the kinds of some settled."""
        if not numeric and not text:
            return self
        names = tuple(dict.fromkeys((*self.names, *numeric, *text)))
        return replace(
            self, names=names, numeric=(*self.numeric, *numeric), text=(*self.text, *text)
        )


def start_columns(source: Any, names: Sequence[str], recipe: Recipe) -> Columns:
    """A new model's columns, with the recipe's names matched to them."""
    if not (mentioned := recipe.mentioned()):
        return Columns(source, () if source == "dict" else tuple(names), recipe=recipe)
    if source == "dict":  # a key may come later
        names = list(dict.fromkeys([*names, *(n for n in mentioned if "." not in n)]))
    parts = {part for parts in CALENDAR.values() for part in parts}
    whole = [n for n in mentioned if n in names or n.rpartition(".")[2] not in parts]
    return Columns(source, tuple(names), recipe=recipe.resolved(match_names(whole, names)))


class Loose(NamedTuple):
    """Entries with no column each, such as words. Row ``i`` has those from ``starts[i]`` on."""

    starts: Integers
    keys: Integers
    values: Floats
    feature: Callable[[int], Feature]
    #: For words, each entry's place in ``Columns.words``.
    owners: Integers | None = None

    def beside(self, other: Loose | None) -> Loose:
        """Both sets of entries, row by row."""
        if other is None:
            return self
        rows = [np.repeat(np.arange(len(o.starts) - 1), np.diff(o.starts)) for o in (self, other)]
        order, first = np.argsort(np.concatenate(rows), kind="stable"), len(self.keys)

        def joined(ours: Any, theirs: Any) -> Any:
            return None if ours is None or theirs is None else np.concatenate([ours, theirs])[order]

        def feature(entry: int) -> Feature:
            old = int(order[entry])
            return self.feature(old) if old < first else other.feature(old - first)

        keys, values = joined(self.keys, other.keys), joined(self.values, other.values)
        return Loose(
            self.starts + other.starts, keys, values, feature, joined(self.owners, other.owners)
        )


@dataclass
class Block:
    """Rows that fit a model's columns. Making one changes no model, so any thread may do it."""

    columns: Columns
    dense: Table  # of any real type; one column for each of ``columns.numeric``
    keys: Integers = field(default_factory=lambda: np.zeros((0, 0), np.int64))  # by category
    texts: list[pl.Series] = field(default_factory=list)
    matrix: Rows | None = None
    loose: Loose | None = None
    groups: pl.Series | None = None  # the column of ``by``, and its keys
    group_keys: Integers | None = None
    times: Floats | None = None

    @cached_property
    def has_gaps(self) -> bool:
        """Finding out refuses any infinite number."""
        return find_gaps(self.dense, self.columns.numeric)

    def checked(self) -> Block:
        """Only a caller that looks at every number itself may leave this out."""
        _ = self.has_gaps
        return self

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, part: slice) -> Block:
        def cut(values: Any) -> Any:
            return None if values is None else values[part]

        dense, ends, matrix = self.dense[part], slice(part.start, part.stop + 1), self.matrix
        return Block(
            *(self.columns, dense, self.keys[:, part], list(map(cut, self.texts))),
            matrix and Rows(dense, matrix.starts[ends], matrix.slots, matrix.values),
            self.loose and self.loose._replace(starts=self.loose.starts[ends]),
            *map(cut, (self.groups, self.group_keys, self.times)),
        )


def find_gaps(dense: Table, names: Sequence[str]) -> bool:
    """Whether any number is missing. An infinite one is an error."""
    has_gaps, has_infinity = oddities(dense) if dense.dtype.kind == "f" else (False, False)
    if has_infinity:
        row, column = divmod(int(np.isinf(dense).argmax()), dense.shape[1])
        raise not_finite(row, names[column], dense[row, column])
    return has_gaps


def not_finite(row: int, column: str, value: object) -> RowError:
    return RowError(row, column, f"{quoted(value)} is not a finite number")


def require_distinct(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"two columns are named {quoted(name)}")
        seen.add(name)


NO_COLUMNS = Columns("table")


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name the present one: the same, or else the same but for case and padding."""
    exact = set(present)
    loose: dict[str, list[str]] = {}
    for name in present:
        loose.setdefault(name.strip().casefold(), []).append(name)
    matches = {}
    for name in wanted:
        candidates = [name] if name in exact else loose.get(name.strip().casefold(), [])
        if len(candidates) != 1:
            raise InputError(f"there is no column {quoted(name)}; {_offer(name, present)}")
        matches[name] = candidates[0]
    return matches


def _offer(name: str, present: Sequence[str]) -> str:
    import difflib

    if close := difflib.get_close_matches(name, present, 1):
        return f"did you mean {quoted(close[0])}?"
    more = f" and {len(present) - 12:,} more" if len(present) > 12 else ""
    return f"the columns are {', '.join(map(quoted, present[:12]))}{more}"
