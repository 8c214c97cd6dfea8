"""The commands. Each imports its work only when run, so --help is instant."""

import click

from regretless import __version__
from regretless._cli.commands import experts, supervised, watch
from regretless._cli.commands.declare import command_of


class _InOrderAdded(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderAdded,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="regretless %(version)s")
def app() -> None:
    """Learn from a table one row at a time, with no tuning or scaling."""


for command in (
    *(supervised.learn, supervised.predict, watch.watch, experts.blend, experts.invest),
    *(supervised.show, supervised.demo),
):
    app.add_command(command_of(command))
