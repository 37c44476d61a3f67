"""The `whyhire` command. Each subcommand is a module, which loads its libraries only when run."""

from importlib import import_module

import click

from whyhire.errors import WhyhireError
from whyhire_cli.supervisor import follow_supervisor

SECTIONS = {
    "On a file": ("demo", "init", "run", "audit", "explain", "plot", "compare"),
    "The service": ("serve", "api", "worker", "scheduler", "health"),
    "Its database": ("migrate", "backup", "restore"),
    "Its records": ("keys", "users", "pools", "models", "candidates", "jobs", "log"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"whyhire_cli.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(n, c.get_short_help_str(66)) for n, c in commands.items() if c]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except WhyhireError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="whyhire")
def main() -> None:
    """Score candidates, explain each score, and say what would change the result."""
    follow_supervisor()
