"""The `whyhire` command. A subcommand's module, with its libraries, is imported only to run it."""

from importlib import import_module

import click

from whyhire.errors import WhyhireError
from whyhire_cli.processes.supervisor import follow_supervisor

# By folder of `commands`: its title in the help, and what each of its commands does.
SECTIONS = {
    ("files", "On a file"): {
        "demo": "Run the whole product on synthetic sample data.",
        "init": "Print a draft spec for an export of past candidates.",
        "run": "Train on a file, then score, explain, advise and audit.",
        "audit": "Audit the decisions recorded in FILE, with no model.",
        "explain": "Explain the scores of the candidates in FILE.",
        "plot": "Draw a picture of the candidates in FILE.",
        "compare": "Compare the advice methods on FILE's held-out candidates.",
    },
    ("roles", "The service"): {
        "serve": "Run the API, the pages, the workers and the scheduler here.",
        "api": "Run the API and the pages.",
        "worker": "Run a worker.",
        "scheduler": "Run the scheduler, which also recovers lost jobs.",
        "health": "Fail unless each queue's workers and the scheduler are running.",
    },
    ("database", "Its database"): {
        "migrate": "Create the database, or bring it up to this release.",
        "backup": "Copy the whole database to a file, while the service runs.",
        "restore": "Fill a new, empty database from a backup.",
        "open": "Open a service that a restore left closed.",
    },
    ("records", "Its records"): {
        "keys": "Create, list and revoke API keys.",
        "users": "Invite, list, reset and disable the people who can sign in.",
        "pools": "Create, fill, set up, pause and delete pools.",
        "models": "List, promote, roll back, import and export a pool's models.",
        "candidates": "Show, export or erase one candidate, or set a legal hold.",
        "jobs": "Start, list, cancel and retry jobs.",
        "log": "Show who did what, newest first.",
    },
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for (folder, _), summaries in SECTIONS.items():
            if cmd_name in summaries:
                command = import_module(f"whyhire_cli.commands.{folder}.{cmd_name}").command
                command.help = command.help or summaries[cmd_name]
                return command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for (_, title), summaries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(summaries.items()))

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
