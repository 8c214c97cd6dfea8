"""Predictions as CSV."""

import shutil
import tempfile
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from regretless._ground.errors import InputError, printable
from regretless._ground.files import replacing
from regretless._ground.struct import Floats
from regretless._jobs.supervised import Supervised

_FORMULA = r"^\s*[=+@-]."
_HARMLESS = r"^\s*[+-][\d\s.,]*(?:[eE][+-]?\d+)?$"


def require_separate(paths: dict[str, str | Path | None]) -> None:
    """Refuse to let an output replace an input, or another output."""
    given = [
        (role, Path("/dev/stdin" if path == "-" else path)) for role, path in paths.items() if path
    ]
    for (role, one), (other_role, other) in combinations(given, 2):
        both_exist = one.exists() and other.exists()
        if one.samefile(other) if both_exist else one.resolve() == other.resolve():
            raise InputError(f"{role} and {other_role} are the same file, {other}")


def prediction_frame(model: Supervised, predictions: Floats) -> pl.DataFrame:
    if not model.classifies:
        return pl.DataFrame({"prediction": predictions[:, 0]})
    labels, chances = model.classes.labels, model.probabilities(predictions)
    if not labels:
        return pl.DataFrame({"prediction": [None] * len(predictions)})
    best = pl.Series("prediction", list(map(str, labels))).gather(chances.argmax(axis=1))
    return pl.DataFrame([best, *(pl.Series(f"p_{c}", chances[:, k]) for k, c in enumerate(labels))])


def write_csv(frame: pl.DataFrame, file: IO[bytes], with_header: bool) -> None:
    """Text that a spreadsheet would run gets a leading apostrophe, and a terminal gets no codes."""
    is_terminal = file.isatty()

    def inert(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        if is_terminal:
            column = column.map_elements(printable, pl.String)
        live = column.str.contains(_FORMULA) & ~column.str.contains(_HARMLESS)
        return (
            ("'" + column).zip_with(live.fill_null(False), column).alias(column.name)
            if live.any()
            else column
        )

    names = inert(pl.Series(frame.columns))
    safe = pl.DataFrame(
        [inert(column).alias(name) for column, name in zip(frame, names, strict=True)]
    )
    # Through Python's own file, so that a closed pipe or a full disk raises the usual OSError.
    file.write(safe.write_csv(include_header=with_header).encode())
    file.flush()


class PredictionFile:
    """A CSV that appears whole or not at all.

    A class that first shows up late adds a column. The rows before it then get a 0 there.
    """

    def __init__(self, path: Path) -> None:
        self._stack = ExitStack()
        self._file = self._stack.enter_context(replacing(path))
        self._folder = path.resolve().parent
        self._columns: list[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def write(self, model: Supervised, predictions: Floats) -> None:
        frame = prediction_frame(model, predictions)
        if self._columns not in (None, frame.columns):
            self._widen(frame)
        write_csv(frame, self._file, with_header=self._columns is None)
        self._columns = frame.columns

    def _widen(self, like: pl.DataFrame) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as folder:
            narrow = Path(folder, "narrow.csv")
            self._file.seek(0)
            with narrow.open("wb") as copy:
                shutil.copyfileobj(self._file, copy)
            self._file.seek(0)
            self._file.truncate()
            cells = [
                pl.col(name) if name in (self._columns or ()) else pl.lit("0.0").alias(name)
                for name in like.columns
            ]
            pl.scan_csv(narrow, infer_schema=False, glob=False).select(cells).sink_csv(self._file)
