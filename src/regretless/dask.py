"""Learning and predicting over the partitions of Dask collections, on any Dask scheduler."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from regretless._estimators.merging import job_of
from regretless._estimators.supervised import SupervisedEstimator
from regretless._extras import require
from regretless._features.groups import owned_rows
from regretless._features.tables import to_frame
from regretless._ground.errors import InputError, RowError, quoted
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.supervised.merging import require_mergeable

require("distributed", extra="dask")

import dask  # noqa: E402
import dask.array as da  # noqa: E402
from distributed import Client  # noqa: E402

from regretless import _rounds  # noqa: E402

__all__ = ["learn", "predict", "predict_proba", "score", "score_samples"]


def learn[Model: SupervisedEstimator](
    model: Model,
    X: Any,
    y: Any,
    *,
    classes: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    shards: int | None = None,
    rounds: int | None = None,
) -> Model:
    """A copy of a classifier or regressor that has also learnt these rows.

    Parameters
    ----------
    X
        A Dask DataFrame or Array.
    y, sample_weight, exposure
        Names of columns of ``X``, which are then not features, or Dask Series or Arrays that are
        partitioned as ``X`` is.
    shards
        How many forks learn at once. The default is the current client's number of workers, or
        else of cores. The result depends on this, and not on the workers that do the work.
    rounds
        How often the forks are merged. The default is 2, or once in 32 partitions for each fork.
    """
    job = job_of(model) if model.__sklearn_is_fitted__() else model._new_model(exposure)
    require_mergeable(job)
    shards = _workers() if shards is None else shards
    pieces = _pieces(X, y, sample_weight, exposure)
    rounds = _rounds.default_rounds(len(pieces), max(shards, 1)) if rounds is None else rounds
    if not all(isinstance(count, int) and count >= 1 for count in (shards, rounds)):
        raise InputError("shards and rounds must be whole numbers, 1 or more")
    if job.settings.recipe.bins and not job.rows:
        pieces = _with_rows_first(pieces)
    by = job.settings.recipe.by
    select = dask.delayed(partial(_select, by), name="select")
    course = _rounds.Course(pieces, select, partial(_lessons, classes), by is not None)
    with _rounds.sending_models():
        for number in range(rounds):
            job = _rounds.learn_round(job, course, shards, number, rounds).compute().model
    if not job.stream.ledger.rows:
        raise InputError("there is no row with a target to learn from")
    return model._twin(job)


def predict(model: Any, X: Any) -> Any:
    """``model.predict`` on each partition, lazily: a Dask Series for a DataFrame, else an Array."""
    return _apply(model, "predict", X, getattr(model, "classes_", np.zeros(0)).dtype)


def predict_proba(model: Any, X: Any) -> Any:
    """``model.predict_proba`` on each partition, lazily, with a column for each class."""
    return _apply(model, "predict_proba", X, np.dtype(float), model.classes_.tolist())


def score_samples(detector: Any, X: Any) -> Any:
    """``detector.score_samples`` on each partition, lazily. Low is odd, as in scikit-learn."""
    return _apply(detector, "score_samples", X, np.dtype(float))


def score(model: Any, X: Any, y: Any) -> float:
    """``model.score`` over all partitions: accuracy or R squared, on the rows with a target."""
    job, shared = model._fitted(), dask.delayed(model, traverse=False)
    with _rounds.sending_models():
        sums = dask.compute(*map(partial(dask.delayed(_score), shared), _pieces(X, y, None, None)))
    rows, means, spreads, errors = np.array(sums).T
    if not rows.any():
        raise InputError("there is no row with a target to score")
    spread = spreads.sum() + rows @ (means - np.average(means, weights=rows)) ** 2
    return float(1 - errors.sum() / (rows.sum() if job.classifies else spread))


def _workers() -> int:
    try:
        return max(len(Client.current().nthreads()), 1)
    except ValueError:  # there is no client, so threads do the work
        return int(dask.system.CPU_COUNT)


def _partitions(collection: Any) -> list[Any]:
    if not dask.is_dask_collection(collection):
        raise InputError(f"this takes a Dask DataFrame or Array, not {type(collection).__name__}")
    if isinstance(collection, da.Array):
        return list(_whole_rows(collection).to_delayed().ravel())
    return list(collection.to_delayed())


def _whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _pieces(X: Any, *others: Any) -> list[Any]:
    """For each partition: its number, ``X``, and the others, each a name, a task or None."""
    parts = _partitions(X)
    columns = [range(len(parts)), parts]
    for other in others:
        is_name = isinstance(other, str)
        if is_name and other not in getattr(X, "columns", ()):
            raise InputError(f"X has no column {quoted(other)}")
        columns.append([other] * len(parts) if is_name or other is None else _partitions(other))
        if len(columns[-1]) != len(parts):
            raise InputError(f"X has {len(parts)} partitions, and another input {len(columns[-1])}")
    return list(zip(*columns, strict=True))


def _with_rows_first(pieces: list[Any]) -> list[Any]:
    """The first piece settles the bins, and a filter may have left it empty."""
    sizes = (piece[1].shape[0].compute() for piece in pieces)
    first = next((place for place, size in enumerate(sizes) if size), 0)
    return [pieces[first], *pieces[:first], *pieces[first + 1 :]]


def _select(by: str | None, piece: Any, selection: _rounds.Selection) -> Any:
    """A partition's number, the rows chosen, and those rows of ``X`` and of the others."""
    number, X, *others = piece
    names = [other for other in others if isinstance(other, str)]
    others = [X[other] if isinstance(other, str) else other for other in others]
    X = X.drop(columns=names) if names else X
    for other in others:
        if other is not None and len(other) != X.shape[0]:
            sizes = f"{X.shape[0]:,} rows of X, and {len(other):,} of another input"
            raise InputError(f"partition {number} has {sizes}")
    rows: Any = selection.rows
    if by is not None and selection.forks > 1:
        table = to_frame(X if hasattr(X, "iloc") else {by: X[:, int(by)]})[rows]
        rows = rows.start + owned_rows(table, by, selection.fork, selection.forks)
    chosen = [x if x is None else getattr(x, "iloc", x)[rows] for x in (X, *others)]
    return number, np.arange(X.shape[0])[rows], *chosen


def _lessons(classes: Any, model: Supervised, part: Any, _notes: list[Any]) -> Iterator[Lesson]:
    number, rows, X, y, weights, exposures = part
    try:
        yield from [model.prepare(X, y, classes, weights, exposures)] if len(rows) else []
    except RowError as error:
        raise InputError(error.at(f"partition {number}, row {rows[error.row]}")) from None


def _score(model: Any, piece: Any) -> tuple[float, ...]:
    """The rows with a target; their mean and squared spread; and their errors."""
    job, (_, _, X, y, *_) = model._fitted(), _select(None, piece, _rounds.Selection())
    targets, classes = job.check_targets(job.read_targets(y), X.shape[0])
    if not (known := ~np.isnan(targets)).any():
        return 0, 0, 0, 0
    predictions, targets = copy.deepcopy(model).predict(X)[known], targets[known]
    if job.classifies:
        return len(targets), 0, 0, np.sum(classes.encode(job.read_targets(predictions)) != targets)
    spread, errors = len(targets) * targets.var(), np.sum((predictions - targets) ** 2)
    return len(targets), targets.mean(), spread, errors


def _apply(model: Any, method: str, X: Any, dtype: Any, columns: list[Any] | None = None) -> Any:
    shared, answer = dask.delayed(model, traverse=False), partial(_answer, method, dtype, columns)
    _partitions(X)
    if not isinstance(X, da.Array):
        return X.map_partitions(answer, shared, meta=answer(X._meta, model))
    X, width = _whole_rows(X), ((len(columns),),) if columns else ()
    chunks, meta = (X.chunks[0], *width), np.empty((0,) * (1 + len(width)), dtype)
    return X.map_blocks(answer, shared, chunks=chunks, drop_axis=[] if columns else 1, meta=meta)


def _answer(method: str, dtype: Any, columns: list[Any] | None, X: Any, model: Any) -> Any:
    shape = (0, len(columns)) if columns else 0
    answers = getattr(copy.deepcopy(model), method)(X) if X.shape[0] else np.empty(shape, dtype)
    if not hasattr(X, "iloc"):
        return answers
    import pandas as pd

    if columns:
        return pd.DataFrame(answers, X.index, columns)
    return pd.Series(answers, X.index, name="prediction" if method == "predict" else "score")
