import json

import click

from whyhire_cli.service import actor, connect, reading, writing


@click.group()
def command() -> None:
    """Show, export or erase one candidate, or set a legal hold."""


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
def show(pool: str, id_: str) -> None:
    """Print the score, its reasons and the advice."""
    from whyhire_cli.summary import print_candidate

    with reading(pool) as (_, found):
        print_candidate(connect(), found, id_)


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
def export(pool: str, id_: str) -> None:
    """Print all that is held on them, as JSON."""
    from whyhire_db.stores.candidates import candidates
    from whyhire_db import rights

    with writing(pool) as (conn, found):
        held = rights.export(conn, found, candidates.get(conn, found, id_), actor())
    click.echo(json.dumps(held, indent=2, ensure_ascii=False))


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
@click.confirmation_option(prompt="Erase all that is held on this candidate, for good?")
def erase(pool: str, id_: str) -> None:
    """Delete all that is held on them."""
    from whyhire_db.stores.candidates import candidates
    from whyhire_db import rights

    with writing(pool) as (conn, found):
        rights.erase(conn, found.id, [candidates.get(conn, found, id_).key], actor())
    click.echo("Erased. Files that were exported earlier, and backups, are not changed.")


@command.command()
@click.argument("pool")
@click.argument("id_", metavar="ID")
@click.option("--lift", is_flag=True, help="End the hold.")
def hold(pool: str, id_: str, lift: bool) -> None:
    """Keep them from erasure and from the retention period."""
    from whyhire_db.stores.candidates import candidates
    from whyhire_db import rights

    with writing(pool) as (conn, found):
        rights.set_legal_hold(conn, found, candidates.get(conn, found, id_).key, not lift, actor())
    click.echo("The hold is lifted." if lift else "The candidate is under a legal hold.")
