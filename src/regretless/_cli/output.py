"""Predictions as CSV."""

import io
from itertools import combinations
from pathlib import Path
from typing import IO

import polars as pl

from regretless._engine.supervised.intervals import level_for
from regretless._features.columns import require_distinct
from regretless._ground.errors import InputError, printable
from regretless._ground.struct import Floats
from regretless._jobs.supervised.job import Supervised

_FORMULA = r"^\s*[=+@-]."
_HARMLESS = r"^\s*[+-][\d\s.,]*(?:[eE][+-]?\d+)?$"


def require_separate(paths: dict[str, str | Path | None]) -> None:
    """Refuse to let an output replace an input, or another output."""
    given = [(role, _real(role, path)) for role, path in paths.items() if path]
    given = [(role, path) for role, path in given if path.is_file() or not path.exists()]
    for (role, one), (other_role, other) in combinations(given, 2):
        both_exist = one.exists() and other.exists()
        if one.samefile(other) if both_exist else one.resolve() == other.resolve():
            raise InputError(f"{role} and {other_role} are the same file, {other}")


def _real(role: str, path: str | Path) -> Path:
    """The shell may have put a file behind ``-``."""
    return Path(path if str(path) != "-" else "/dev/stdin" if role == "FILE" else "/dev/stdout")


def prediction_frame(model: Supervised, predictions: Floats) -> pl.DataFrame:
    if not model.classifies:
        return pl.DataFrame({"prediction": predictions[:, 0]})
    labels, chances = model.classes.labels, model.probabilities(predictions)
    if not labels:
        return pl.DataFrame({"prediction": [None] * len(predictions)})
    require_distinct(f"p_{label}" for label in labels)
    spelt = list(map(str, labels))
    best = pl.Series("prediction", spelt, pl.Enum(spelt)).gather(chances.argmax(axis=1))
    return pl.DataFrame([best, *(pl.Series(f"p_{c}", chances[:, k]) for k, c in enumerate(labels))])


def write_csv(frame: pl.DataFrame, file: IO[bytes], with_header: bool) -> None:
    """Text that a spreadsheet would run gets a leading apostrophe, and a terminal gets no codes."""
    is_terminal = file.isatty()

    def inert(column: pl.Series) -> pl.Series:
        if isinstance(column.dtype, pl.Enum):  # few values, so look at each just once
            values = column.dtype.categories
            safe = inert(values)
            return column if safe.equals(values) else safe.gather(column.to_physical())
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
    gap = '""' if frame.width == 1 else ""  # readers would drop an empty line
    # Through Python's own file, so that a closed pipe or a full disk raises the usual OSError.
    safe.write_csv(text := io.BytesIO(), include_header=with_header, null_value=gap)
    file.write(text.getbuffer())
    file.flush()


def require_interval(model: Supervised, coverage: float) -> None:
    level_for(coverage)
    if model.classifies:
        raise InputError("--interval is for numeric targets, and this model predicts classes")


def with_interval(frame: pl.DataFrame, ends: Floats) -> pl.DataFrame:
    return frame.with_columns(lower=ends[:, 0], upper=ends[:, 1])
