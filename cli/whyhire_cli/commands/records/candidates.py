import json

import click

from whyhire_cli.service import admin
from whyhire_cli.terminal.summary import print_candidate
from whyhire_service import results
from whyhire_service.candidates import rights

command = click.Group()


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
def show(pool: str, id_: str) -> None:
    """Print the score, its reasons and the advice."""
    print_candidate(results.get_result(admin(), pool, id_))


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
def export(pool: str, id_: str) -> None:
    """Print all that is held on them, as JSON."""
    click.echo(
        json.dumps(rights.export_candidate(admin(), pool, id_), indent=2, ensure_ascii=False)
    )


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
@click.confirmation_option(prompt="Erase all that is held on this candidate, for good?")
def erase(pool: str, id_: str) -> None:
    """Delete all that is held on them."""
    rights.erase_candidate(admin(), pool, id_)
    click.echo("Erased. Files that were exported earlier, and backups, are not changed.")


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
@click.option("--lift", is_flag=True, help="End the hold.")
def hold(pool: str, id_: str, lift: bool) -> None:
    """Keep them from erasure and from the retention period."""
    rights.set_legal_hold(admin(), pool, id_, not lift)
    click.echo("The hold is lifted." if lift else "The candidate is under a legal hold.")
