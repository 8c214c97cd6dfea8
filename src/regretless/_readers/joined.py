"""Several files, one after another, as one table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack

import polars as pl

from regretless._features.columns import match_names
from regretless._ground.errors import InputError, printable, quoted
from regretless._readers.formats import open_table
from regretless._readers.table import Chunk, Kind, ReadOptions, Table


class JoinedTable(Table):
    """The first file with a row gives the columns and their types. The rest open in their turn."""

    def __init__(self, paths: Sequence[str], options: ReadOptions, stack: ExitStack) -> None:
        for place, path in enumerate(paths):
            first, self._place = stack.enter_context(open_table(path, options)), place
            if place + 1 == len(paths) or not first.is_empty():
                break
        self._first = self._current = first
        self._paths, self._options, self._leader = paths, options, self._place
        self.has_header, self.notes = first.has_header, first.notes
        self.sparse_format, self.dates = first.sparse_format, first.dates
        #: For each file, the rows at its top to pass over, or None for all of them.
        self.passing: list[int | None] = [0] * len(paths)

    @property
    def names(self) -> list[str]:
        return self._first.names

    @names.setter
    def names(self, names: list[str]) -> None:
        self._first.names = names

    def allow(self, names: Sequence[str]) -> None:
        self._first.allow(names)

    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        return self._first.kinds(names)

    def holds_day_numbers(self, name: str) -> bool:
        return self._first.holds_day_numbers(name)

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        self._first.expect(kinds)

    def sample(self, name: str) -> pl.Series:
        return self._first.sample(name)

    def chunks(self, verbatim: Collection[str] = ()) -> Iterator[Chunk]:
        for place, (path, passing) in enumerate(zip(self._paths, self.passing, strict=True)):
            is_later = place > self._leader
            if passing is None or place < self._leader or (is_later and self._options.stop.signal):
                continue
            if not is_later:
                yield from self._read(self._first, place, passing, verbatim)
                continue
            with open_table(path, self._options) as table:
                try:
                    self._conform(table, verbatim)
                except InputError as error:
                    message = str(error).removeprefix(f"{printable(path)}, ")
                    raise InputError(f"{printable(path)}, {message}") from None
                yield from self._read(table, place, passing, verbatim)

    def _read(
        self, table: Table, place: int, passing: int, verbatim: Collection[str]
    ) -> Iterator[Chunk]:
        self._current, self._place, table.wanted = table, place, slice(passing, None)
        return (chunk._replace(file=place) for chunk in table.chunks(verbatim))

    def _conform(self, table: Table, verbatim: Collection[str]) -> None:
        """Give a later file the names and types of those before it."""
        kinds = self._current._kinds
        if table.sparse_format != self.sparse_format:
            raise InputError("unlike the first file, is in a format that cannot be joined to it")
        table.allow(self.names)
        if table.has_header and self.has_header:
            own = {v: k for k, v in match_names([*kinds, *verbatim], table.names).items()}
            known = {name.strip().casefold() for name in self.names}
            for name in () if self._options.ignores_new_columns else table.names:
                if name.strip().casefold() not in known:
                    raise InputError(f"unlike the first file, has a column {quoted(name)}")
            table.names = [own.get(name, name) for name in table.names]
        elif len(table.names) == len(self.names):
            table.names = self.names
        else:
            sizes = f"{len(table.names)} columns, and the first file has {len(self.names)}"
            raise InputError(f"with no header to match by, has {sizes}")
        table.dates = {name: form for name, form in self._current.dates.items() if form}
        table.expect(kinds)

    def progress(self) -> float | None:
        share = self._current.progress()
        return None if share is None else (self._place + share) / len(self._paths)
