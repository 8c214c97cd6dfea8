"""What to learn from a file: the options given, a model's own record, and the first rows."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless import domains, losses, rules
from regretless._cli.as_typed import find_columns, find_target, is_named_as_dates, parse_part
from regretless._cli.model_columns import model_kinds, sparse_kinds
from regretless._cli.request import Request, classes_of, delay_of, find_ignored, recipe_of, roles_of
from regretless._ground.errors import InputError, quoted
from regretless._jobs.supervised.delay import parse_delay
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.settings import Settings, Task
from regretless._readers import Kind, Table

_MOST_NUMBERED_CLASSES = 20


class Plan(NamedTuple):
    model: Supervised
    target: str
    features: dict[str, Kind]
    ignored: list[str]
    classes: list[Any] | None
    #: The table's names for the columns of ``weight`` and ``exposure``, where there are any.
    roles: dict[str, str]


def start(table: Table, request: Request) -> Plan:
    target = find_target(table, request.target)
    ignored = [name for name in find_ignored(table, request) if name != target]
    recipe, roles = recipe_of(table, request, target), roles_of(table, request, {})
    categorical = [*find_columns(table, request.categorical), *recipe.text, recipe.by]
    used = list(sparse_kinds(table)) or [name for name in table.names if name not in ignored]
    inferred = table.kinds([name for name in used if name not in categorical])
    kinds: dict[str, Kind] = {name: inferred.get(name, "text") for name in used}
    kinds |= sparse_kinds(table) | dict.fromkeys(roles.values(), "number")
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
    options = (request.l1 or 0.0, recipe, delay_of(request), request.hash_bits)
    model = Supervised(Settings.resolve(task, *parts, True, *options))
    model.source = {"target": target, "ignored": ignored, "columns": table.names, "roles": roles}
    model.source["dates"] = {name: form for name, form in table.dates.items() if form}
    target_kind = kinds.pop(target)
    kinds = {name: kind for name, kind in kinds.items() if name not in roles.values()}
    if table.sparse_format:
        model.source["format"], kinds = table.sparse_format, {}
    elif not kinds:
        raise InputError("there is no column to learn from, besides the target")
    return Plan(model, target, kinds, ignored, classes_of(request, target_kind), roles)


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
        recipe_of(table, request, target),
        settings.recipe,
    )
    stored_roles = model.source.get("roles", {})
    roles = roles_of(table, request, stored_roles)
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
        "--delay": request.delay
        and parse_delay(delay_of(request), bool(own.time)) != settings.delay,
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
    table.expect(kinds | {target: target_kind} | sparse_kinds(table) | numbers)
    model.source.setdefault("target", target)
    return Plan(model, target, kinds, ignored, classes_of(request, target_kind), roles)


def _same(typed: Any, stored: Any) -> bool:
    """Whether an option that names columns was left out, or repeats what the model has."""
    return not typed or str(typed).casefold() == str(stored).casefold()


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
