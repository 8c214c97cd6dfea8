"""Click commands from annotated functions, so that options can be shared as types.

Typer does the same, but takes five times as long to start as Click.
"""

import inspect
from collections.abc import Callable
from enum import Enum
from itertools import groupby
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click


class Argument(NamedTuple):
    metavar: str
    help: str


class Option:
    """Without ``flags``, the parameter's name is the flag. ``panel`` is a heading in --help."""

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        panel: str = "Options",
        min: float | None = None,
        max: float | None = None,
    ) -> None:
        self.flags, self.help, self.metavar, self.panel = flags, help, metavar, panel
        self.limits = min, max


class _Command(click.Command):
    panels: dict[str | None, str]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        order = list(dict.fromkeys(["Options", *self.panels.values()]))
        records = [
            (order.index(self.panels.get(own.name, "Options")), own.get_help_record(ctx))
            for own in self.get_params(ctx)
            if isinstance(own, click.Option)
        ]
        for place, group in groupby(sorted(records, key=lambda r: r[0]), lambda r: r[0]):
            with formatter.section(order[place]):
                formatter.write_dl([record for _, record in group if record])


def command_of(function: Callable[..., None]) -> click.Command:
    parameters = inspect.signature(function).parameters.values()
    marks = {own.name: own.annotation.__metadata__[0] for own in parameters}
    notes = [f"{m.metavar}: {m.help}" for m in marks.values() if isinstance(m, Argument)]

    def call(**given: Any) -> None:
        function(**{k: list(v) or None if isinstance(v, tuple) else v for k, v in given.items()})

    summary = inspect.getdoc(function) or ""
    own = _Command(function.__name__, callback=call, params=list(map(_parameter, parameters)))
    own.help, own.short_help = "\n\n".join([summary, *notes]), summary
    own.panels = {name: mark.panel for name, mark in marks.items() if isinstance(mark, Option)}
    return own


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    (kind, mark), name, default = get_args(parameter.annotation), parameter.name, parameter.default
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    is_list = get_origin(kind) is list
    shared: dict[str, Any] = {"metavar": mark.metavar, "required": default is parameter.empty}
    if isinstance(mark, Argument):
        return click.Argument([name], nargs=-1 if is_list else 1, type=_type(kind), **shared)
    flag = name.replace("_", "-")
    if kind is bool:
        flags = mark.flags or [f"--{flag}" + f"/--no-{flag}" * (default is None)]
        return click.Option([name, *flags], is_flag=True, default=default, help=mark.help)
    if default not in (None, parameter.empty):
        shared |= {"default": default, "show_default": True}
    flags, own = mark.flags or [f"--{flag}"], _type(kind, *mark.limits)
    return click.Option([name, *flags], type=own, multiple=is_list, help=mark.help, **shared)


def _type(kind: Any, least: Any = None, most: Any = None) -> Any:
    if get_origin(kind) is list:
        return str
    if issubclass(kind, Enum):
        return click.Choice(kind, case_sensitive=False)
    if least is not None:
        return (click.IntRange if kind is int else click.FloatRange)(least, most)
    return click.Path(path_type=Path, readable=False) if kind is Path else kind
