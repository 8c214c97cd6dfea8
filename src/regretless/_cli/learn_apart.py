"""``learn`` on a cluster: each worker reads its own parts of the files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from regretless import _rounds
from regretless._cli import plan as planning
from regretless._cli.cluster import Cluster, Part
from regretless._cli.lessons import lessons
from regretless._cli.request import Request
from regretless._cli.run import Run
from regretless._features.groups import owned_rows
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.supervised.merging import require_mergeable
from regretless._readers import Chunk, ReadOptions
from regretless._readers.checking import checked, rejects_of
from regretless._readers.table import Span

_MOST_BYTES = 1 << 30  # for one fork between two merges, and so between two checkpoints
_PARTS_IN_A_PIECE = 16  # enough to even the pieces out


class _Note(NamedTuple):
    file: int
    rows: int
    rejects: pl.DataFrame


def learn_apart(
    cluster: Cluster,
    run: Run[Supervised],
    model: Supervised,
    files: Sequence[str],
    options: ReadOptions,
    request: Request,
) -> Supervised:
    require_mergeable(model)
    passing, shards = run.table.passing, cluster.workers
    size = sum(
        Path(f).stat().st_size for f, rows in zip(files, passing, strict=True) if rows is not None
    )
    if not size:  # every file has been learnt
        return model
    rounds = max(-(-size // (shards * _MOST_BYTES)), 2)
    share = size / (shards * rounds)
    by_file = cluster.parts(files, options, share / _PARTS_IN_A_PIECE, run.stop_if_asked)
    pieces = _pieces(by_file, passing, share)
    course = _rounds.Course(
        pieces,
        _select,
        partial(_lessons, options, request),
        model.settings.recipe.by is not None,
    )
    for number in range(run.rounds, rounds):
        task = _rounds.learn_round(model, course, shards, number, rounds)
        model, notes = cluster.result(cluster.client.compute(task), run.stop_if_asked)
        read = [sum(note.rows for note in notes if note.file == f) for f in range(len(files))]
        rejects = pl.concat([note.rejects for note in notes]) if notes else pl.DataFrame()
        run.end_round(model, read, rejects)
    run.keep(model)
    return model


def _pieces(
    by_file: list[list[Any]], passing: Sequence[int | None], size: float
) -> list[list[Part]]:
    """Runs of parts, of about ``size`` bytes each, without the rows that have been learnt."""
    pieces: dict[int, list[Part]] = {}
    before = 0.0
    for parts, passed in zip(by_file, passing, strict=True):
        if passed:  # only a reader that starts at the top can count them
            whole = parts[0][0]._replace(span=Span(rows=slice(passed, None)))
            parts = [(whole, sum(own for _, own in parts))]
        for part, own in parts if passed is not None else ():
            piece, before = pieces.setdefault(int((before + own / 2) // size), []), before + own
            if piece and piece[-1].file == part.file:
                part = part._replace(span=piece.pop().span._replace(stop=part.span.stop))
            piece.append(part)
    return list(pieces.values())


def _select(piece: list[Part], selection: _rounds.Selection) -> Any:
    """A head comes from a piece's first part alone."""
    (first, *others), rows = piece, selection.rows
    top = first.span.rows.start
    own = slice(top + rows.start, rows.stop and top + rows.stop)
    parts = [first._replace(span=first.span._replace(rows=own)), *([] if rows.stop else others)]
    return _Order(parts, selection)


@dataclass(frozen=True)
class _Order:
    parts: list[Part]
    selection: _rounds.Selection


def _lessons(
    options: ReadOptions, request: Request, model: Supervised, order: _Order, notes: list[_Note]
) -> Iterator[Lesson]:
    for part in order.parts:
        with part.opened(options) as table:
            if model.encoder.columns is None:
                plan = planning.start(table, request)._replace(model=model)
            else:
                plan = planning.resume(table, request, model)
            own = _own_rows(table.chunks(), model, part.file, order.selection, notes)
            for chunk, lesson in lessons(
                plan, partial(checked, own, skipping=options.skips_bad_rows)
            ):
                notes += [_Note(part.file, 0, rejects_of(chunk))] if chunk.sifted else []
                yield from [lesson] if lesson else []


def _own_rows(
    chunks: Iterator[Chunk],
    model: Supervised,
    file: int,
    selection: _rounds.Selection,
    notes: list[_Note],
) -> Iterator[Chunk]:
    """With ``by``, every fork reads every row, so only the first counts them."""
    by = model.settings.recipe.by
    for chunk in chunks:
        if selection.fork == 0:
            notes.append(_Note(file, len(chunk.whole.frame), rejects_of(chunk)))
        chunk = chunk._replace(sifted=None)
        if by is not None and selection.forks > 1:
            chunk = chunk.take(owned_rows(chunk.frame, by, selection.fork, selection.forks))
        yield chunk
