"""What to learn from a file: the options given, a model's own record, and the first rows."""

import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless import domains, losses, rules
from regretless._features.columns import CALENDAR, match_names
from regretless._features.recipe import Recipe
from regretless._ground.errors import InputError, quoted
from regretless._jobs.supervised.delay import parse_delay
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.settings import Settings, Task, part_named
from regretless._readers import Kind, Table
from regretless._readers.sparse import TITLES

_MOST_NUMBERED_CLASSES = 20


class Request(NamedTuple):
    """The options of ``learn``, as typed."""

    target: str | None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    classes: Sequence[str] = ()
    task: Any = None
    loss: str | None = None
    rule: str | None = None
    domain: str | None = None
    l2: float | None = None
    l1: float | None = None
    text: Sequence[str] = ()
    interact: Sequence[str] = ()
    bins: int | None = None
    by: str | None = None
    delay: str | None = None
    time: str | None = None
    hash_bits: int | None = None
    weight: str | None = None
    exposure: str | None = None
    date_order: str | None = None


class Plan(NamedTuple):
    model: Supervised
    target: str
    features: dict[str, Kind]
    ignored: list[str]
    classes: list[Any] | None
    #: The table's names for the columns of ``weight`` and ``exposure``, where there are any.
    roles: dict[str, str]


def find_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """Columns by name or position, from options that may each list several."""
    found = []
    for text in typed:
        for name in [text] if text in table.names else filter(None, text.split(",")):
            by_position = name.strip().isdecimal() and 1 <= int(name) <= len(table.names)
            if by_position and name not in table.names:
                found.append(table.names[int(name) - 1])
            else:
                found.append(_match(table, [name])[name])
    return list(dict.fromkeys(found))


def _match(table: Table, names: Sequence[str]) -> dict[str, str]:
    try:
        return match_names(names, table.names)
    except InputError as error:
        hint = "" if table.has_header else ". No header was found; if there is one, give --header"
        raise InputError(f"{error}{hint}") from None


def model_kinds(table: Table, model: Supervised) -> dict[str, Kind]:
    """The table's names for a model's columns, with their stored kinds."""
    require_sound(model.source)
    columns = model.encoder.columns
    if columns is None:
        raise InputError("this model has learnt nothing, so it has no columns")
    form = "libsvm" if columns.matrix_width else model.source.get("format")
    if form != table.sparse_format:
        needed, given = (TITLES.get(own or "", "a table") for own in (form, table.sparse_format))
        raise InputError(f"this model reads {needed}, and the file is {given}. See --format")
    if form:
        return _sparse_kinds(table)
    if any(name.casefold() in map(str.casefold, table.names) for name in columns.names):
        table.allow(columns.names)
    layout = model.source.get("columns", list(columns.names))
    if not table.has_header:  # by position: as the file learnt, or that file without its target
        unlabelled = [name for name in layout if name != model.source.get("target")]
        for names in (layout, unlabelled, list(columns.names)):
            if len(names) == len(table.names):
                table.names = names
                break
        else:
            sizes = f"{len(table.names)} columns, and the model was learnt from {len(layout)}"
            raise InputError(f"the file has no header and {sizes}")
    found = _match(table, columns.required)
    dates = {name: form for name, form in columns.dates if form == "ymd"}
    dates |= model.source.get("dates", {})
    table.dates.update({own: dates[name] for name, own in found.items() if name in dates})
    kinds: dict[str, Kind] = {name: "unknown" for name in columns.names if name in table.names}
    numeric = columns.numeric_places
    return kinds | {own: "number" if name in numeric else "text" for name, own in found.items()}


def require_sound(source: dict[str, Any]) -> None:
    """A model's record of how its file was read holds only names."""
    shapes = {
        "target": str,
        "format": str,
        "roles": dict,
        "ignored": list,
        "columns": list,
        "dates": dict,
    }
    for key in shapes.keys() & source.keys():
        value = source[key]
        items = value.values() if isinstance(value, dict) else value
        if not isinstance(value, shapes[key]) or not all(isinstance(item, str) for item in items):
            raise InputError(f"this is not a valid model: its record of {quoted(key)} is damaged")


def start(table: Table, request: Request) -> Plan:
    target = find_target(table, request.target)
    ignored = [name for name in find_ignored(table, request) if name != target]
    recipe, roles = _recipe(table, request, target), _roles(table, request, {})
    categorical = [*find_columns(table, request.categorical), *recipe.text, recipe.by]
    used = list(_sparse_kinds(table)) or [name for name in table.names if name not in ignored]
    inferred = table.kinds([name for name in used if name not in categorical])
    kinds: dict[str, Kind] = {name: inferred.get(name, "text") for name in used}
    kinds |= _sparse_kinds(table) | dict.fromkeys(roles.values(), "number")
    loss = parse_part(request.loss or ("poisson" if "exposure" in roles else None), losses)
    task: Any = request.task or (loss and ("classification" if loss.classifies else "regression"))
    task = task or ("classification" if request.classes else None)
    if task == "regression":
        kinds[target] = "number"
    elif kinds[target] == "number" and _is_true_or_false(table, target):
        kinds[target] = "text"
    texts = [name for name, kind in kinds.items() if kind == "text"]
    table.dates.update(dict.fromkeys(n for n in texts if n != target and n not in categorical))
    numbers = [n for n in kinds if kinds[n] == "number" and n not in (target, *roles.values())]
    for name in numbers:
        if (name == recipe.time or is_named_as_dates(name)) and table.holds_day_numbers(name):
            kinds[name], table.dates[name] = "text", "ymd"
    table.expect(kinds)
    task = task or _infer_task(table.sample(target))
    parts = (
        loss,
        parse_part(request.rule, rules),
        parse_part(request.domain, domains),
        request.l2 or 0.0,
    )
    options = (request.l1 or 0.0, recipe, _delay(request), request.hash_bits)
    model = Supervised(Settings.resolve(task, *parts, True, *options))
    model.source = {"target": target, "ignored": ignored, "columns": table.names, "roles": roles}
    model.source["dates"] = {name: form for name, form in table.dates.items() if form}
    target_kind = kinds.pop(target)
    kinds = {name: kind for name, kind in kinds.items() if name not in roles.values()}
    if table.sparse_format:
        model.source["format"], kinds = table.sparse_format, {}
    elif not kinds:
        raise InputError("there is no column to learn from, besides the target")
    return Plan(model, target, kinds, ignored, _classes(request, target_kind), roles)


def resume(table: Table, request: Request, model: Supervised) -> Plan:
    """Options may repeat what the model was started with, but not change it."""
    kinds, stored = model_kinds(table, model), model.source.get("target")
    kinds = {} if table.sparse_format else kinds
    table.allow([*model.source.get("ignored", []), *([stored] if stored else [])])
    target = find_target(table, request.target or stored)
    ignoring = {name.casefold() for name in model.source.get("ignored", [])}
    asked = find_ignored(table, request)
    ignored = [name for name in table.names if name in asked or name.casefold() in ignoring]
    settings = model.settings
    loss, recipe, own = (
        parse_part(request.loss, losses),
        _recipe(table, request, target),
        settings.recipe,
    )
    stored_roles = model.source.get("roles", {})
    roles = _roles(table, request, stored_roles)
    differences = {
        "--target": target in kinds or (stored and stored.casefold() != target.casefold()),
        "--ignore": any(name in kinds for name in asked),
        "--categorical": "number" in map(kinds.get, find_columns(table, request.categorical)),
        "--task": request.task not in (None, settings.task),
        "--loss": loss and loss.for_classes(2) != settings.loss.for_classes(2),
        "--rule": parse_part(request.rule, rules) not in (None, settings.rule),
        "--domain": parse_part(request.domain, domains) not in (None, settings.domain),
        "--l2": request.l2 not in (None, settings.l2),
        "--l1": request.l1 not in (None, settings.l1),
        "--text": not _same(recipe.text, own.text),
        "--interact": request.interact
        and (recipe.all_pairs, str(recipe.interact).casefold())
        != (own.all_pairs, str(own.interact).casefold()),
        "--bins": request.bins not in (None, own.bins),
        "--by": not _same(recipe.by, own.by),
        "--time": not _same(recipe.time, own.time),
        "--delay": request.delay and parse_delay(_delay(request), bool(own.time)) != settings.delay,
        "--hash-bits": request.hash_bits not in (None, settings.hash_bits),
        "--sample-weight or --exposure": "roles" in model.source and not _same(roles, stored_roles),
    }
    for option, differs in differences.items():
        if differs:
            advice = "Leave it out to resume that model, or choose a new --model path"
            raise InputError(f"the model was started with another {option}. {advice}")
    for name in () if table.sparse_format else table.names:
        if name not in kinds and name not in ignored and name not in (target, *roles.values()):
            raise InputError(f"the model has no column {quoted(name)}. Name it in --ignore")
    has_text_labels = any(isinstance(label, str) for label in model.classes.labels)
    target_kind: Kind = "text" if has_text_labels else "number"
    numbers: dict[str, Kind] = dict.fromkeys(roles.values(), "number")
    table.expect(kinds | {target: target_kind} | _sparse_kinds(table) | numbers)
    model.source.setdefault("target", target)
    return Plan(model, target, kinds, ignored, _classes(request, target_kind), roles)


def _same(typed: Any, stored: Any) -> bool:
    """Whether an option that names columns was left out, or repeats what the model has."""
    return not typed or str(typed).casefold() == str(stored).casefold()


def _recipe(table: Table, request: Request, target: str) -> Recipe:
    def column(typed: str) -> str:
        is_part_of_date = typed not in table.names and typed.rpartition(".")[2] in CALENDAR["ymd"]
        return typed if is_part_of_date else _one_column(table, typed)

    pairs: Any = "all"
    if list(request.interact) != ["all"]:
        listed = [
            p
            for text in request.interact
            for p in (text.split(",") if re.search("[:*]", text) else [text])
        ]
        pairs = [[column(name) for name in re.split("[:*,]", pair)] for pair in listed]
    by, time = (typed and _one_column(table, typed) for typed in (request.by, request.time))
    categorical = [name for name in find_columns(table, request.categorical) if name != target]
    text = find_columns(table, request.text)
    recipe = Recipe.of(categorical, text, pairs, request.bins, by, time, request.date_order)
    if table.sparse_format and (recipe != Recipe() or request.weight or request.exposure):
        raise InputError("options that name columns or make features are not for sparse files")
    return recipe


def _roles(table: Table, request: Request, stored: dict[str, str]) -> dict[str, str]:
    typed = {role: getattr(request, role) or stored.get(role) for role in ("weight", "exposure")}
    return {role: _one_column(table, name) for role, name in typed.items() if name}


def _delay(request: Request) -> float | str:
    is_number = request.delay and re.fullmatch(r"\d+\.?\d*", request.delay)
    return float(request.delay or 0) if is_number else request.delay or 0


def _sparse_kinds(table: Table) -> dict[str, Kind]:
    """What is read of a sparse file, besides its entries."""
    names = table.names if table.sparse_format else []
    return {name: "number" for name in names if name != "tag"}


def find_ignored(table: Table, request: Request) -> list[str]:
    if table.sparse_format and (request.ignore or request.categorical):
        raise InputError("--ignore and --categorical are for tables, and this file is sparse")
    table.allow(
        [name for text in request.ignore for name in text.split(",") if not name.isdecimal()]
    )
    return find_columns(table, request.ignore)


def find_target(table: Table, typed: str | None) -> str:
    if table.sparse_format:  # the format says where the label is
        return "label"
    if typed is None:
        raise InputError("say which column to predict, with --target")
    return _one_column(table, typed)


def _one_column(table: Table, typed: str) -> str:
    found = find_columns(table, [typed])
    if len(found) != 1:
        raise InputError(f"this option takes one column, not {quoted(typed)}")
    return found[0]


def is_named_as_dates(name: str) -> bool:
    return bool(re.search(r"(?i)^day$|(?<![a-z])(?:date(?:time)?|timestamp)(?![a-z])", name))


def _is_true_or_false(table: Table, name: str) -> bool:
    """Such a column is numeric as a feature, but as a target it keeps its spelling."""
    table.expect({name: "text"})
    return bool(table.sample(name).str.contains(r"(?i)true|false").any())


def _infer_task(targets: pl.Series) -> Task:
    """Numbers are classes if there are two, or a few that count up and are all common."""
    if targets.dtype == pl.String:
        return "classification"
    numbers = targets.cast(pl.Float64).drop_nulls().drop_nans().to_numpy()
    values, counts = np.unique(numbers, return_counts=True)
    if not len(values) or (values != values.round()).any():
        return "regression"
    if len(values) <= 2 and (len(numbers) > 10 or np.abs(values).max() <= 2):
        return "classification"
    numbered = values[0] in (-1, 0, 1) and values[-1] - values[0] == len(values) - 1
    common = counts.min() >= max(counts.max() / 10, 2)
    is_few = len(values) <= _MOST_NUMBERED_CLASSES
    return "classification" if numbered and common and is_few else "regression"


def _classes(request: Request, kind: Kind) -> list[Any] | None:
    labels = [label.strip() for text in request.classes for label in text.split(",")]
    try:
        return ([int(label) for label in labels] if kind == "number" else labels) or None
    except ValueError:
        raise InputError("the target is numeric, so --classes must be whole numbers") from None


def parse_part(typed: str | None, family: ModuleType) -> Any:
    """A loss, rule or domain from ``NAME`` or ``NAME:1,2``."""
    if typed is None:
        return None
    name, _, settings = typed.partition(":")
    try:
        values = [float(value) for value in settings.split(",") if value]
    except ValueError:
        raise InputError(f"in {quoted(typed)}, only numbers may follow the colon") from None
    part = part_named(name, family, *values)
    if isinstance(part, losses.VectorLoss):
        raise InputError(f"{quoted(name)} is not a loss of a score, so it cannot learn a column")
    return part
