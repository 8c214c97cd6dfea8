"""Writes reference.md from the commands' help and the public docstrings."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import click

import regretless
from regretless._cli.commands import app

PAGE = Path(__file__).with_suffix(".md")


def page():
    """Raises ``ValueError`` if anything public has no description."""
    title = "# Reference\n\nWritten by `python docs/reference.py`. `help(name)` has more."
    return "\n\n".join([title, "## Commands", *commands(), "## Python", *api()]) + "\n"


def commands():
    context = click.Context(app)
    listed_commands = {name: app.get_command(context, name) for name in app.list_commands(context)}
    rows = {name: list(options(own)) for name, own in listed_commands.items()}
    users = {}
    for name, own in rows.items():
        for row in own:
            users.setdefault(row, []).append(name)
    shared = {row: names for row, names in users.items() if len(names) > 3}
    for name, command in listed_commands.items():
        arguments = [own.metavar for own in command.params if own.param_type_name == "argument"]
        yield f"### {' '.join(['regretless', name, *arguments])}"
        yield paragraph(command.help, name)
        if own_rows := [row for row in rows[name] if row not in shared]:
            yield table(("Option", "Meaning"), own_rows)
    yield "### Shared options"
    for names in dict.fromkeys(map(tuple, shared.values())):
        listed = [row for row, own in shared.items() if tuple(own) == names]
        yield table((f"In {', '.join(names)}", "Meaning"), listed)


def options(command):
    """The rows of its ``--help``."""
    for own in command.params:
        if own.param_type_name == "option":
            usage, meaning = own.get_help_record(click.Context(command))
            yield f"`{usage}`", paragraph(own.help and meaning, own.name)


def api():
    modules = [own.name for own in pkgutil.iter_modules(regretless.__path__) if own.name[0] != "_"]
    for name in regretless.__all__:
        if name not in modules:
            yield from in_full(name, getattr(regretless, name))
    for name in modules:
        module = import_module(f"regretless.{name}")
        yield f"### regretless.{name}"
        yield paragraph(module.__doc__, name)
        rows = [(f"`{call(own, item)}`", summary(own, item)) for own, item in members(module)]
        yield table(("Name", "Is"), rows)


def members(module):
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    names = getattr(module, "__all__", [name for name in own if name[0] != "_"])
    return [(name, getattr(module, name)) for name in sorted(names, key=str.lower)]


def in_full(name, item):
    yield f"### {name}"
    yield f"`{call(name, item)}`"
    yield summary(name, item)
    introduction = re.split(r"\n\n(?:\w+\n-+\n|>>>)", inspect.getdoc(item))[0]
    yield from (paragraph(text, name) for text in introduction.split("\n\n")[1:])
    section = re.search(r"Parameters\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(item), re.S)
    if found := section and re.findall(r"^(\S.*)\n((?: .*\n?)+)", section[1], re.M):
        yield table(("Parameter", "Meaning"), [(f"`{n}`", paragraph(t, n)) for n, t in found])
    if rows := list(methods(item)) if inspect.isclass(item) else []:
        yield table(("Member", "Does"), rows)


def methods(kind):
    for name in (name for name in dir(kind) if name[0] != "_"):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = vars(owner)[name]
        is_ours = owner.__module__.startswith("regretless.")
        if is_ours and (inspect.isfunction(member) or isinstance(member, property)):
            yield f"`{call(name, member)}`", paragraph(inspect.getdoc(getattr(kind, name)), name)


def call(name, item):
    is_plain = inspect.isclass(item) and issubclass(item, Exception | tuple)
    if isinstance(item, property) or (is_plain and not hasattr(item, "_fields")):
        return name
    parameters = inspect.signature(item).parameters.values()
    shown = [own for own in parameters if own.name != "self" and own.name[0] != "_"]
    bare = [own.replace(annotation=own.empty) for own in shown]
    return name + re.sub(r"=<[^>]*>", "=...", str(inspect.Signature(bare)))


def summary(name, item):
    # A dataclass or named tuple with no docstring is given its signature as one.
    is_written = item.__doc__ and not item.__doc__.startswith(f"{item.__name__}(")
    return paragraph(is_written and inspect.getdoc(item), name)


def paragraph(text, name):
    if not text:
        raise ValueError(f"{name} is public, and has no docstring or help")
    return " ".join(text.split("\n\n")[0].split()).replace("``", "`")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
