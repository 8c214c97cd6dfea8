"""The commands. Each imports its work only when run, so --help is instant."""

import click

from regretless import __version__
from regretless._cli.commands import experts, supervised, watch
from regretless._cli.commands.declare import command_of

_COMMANDS = {
    command.__name__: command
    for command in (
        *(supervised.learn, supervised.predict, watch.watch, experts.blend, experts.invest),
        *(supervised.show, supervised.demo),
    )
}


class _Commands(click.Group):
    """In the order above, and each built only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            return command_of(_COMMANDS[cmd_name])
        self.commands = {name: command_of(own) for name, own in _COMMANDS.items()}  # to suggest
        return None


@click.group(
    cls=_Commands,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="regretless %(version)s")
def app() -> None:
    """Learn from a table one row at a time, with no tuning or scaling."""
