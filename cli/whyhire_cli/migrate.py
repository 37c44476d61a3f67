import click

from whyhire_cli.service import connect


@click.command()
def command() -> None:
    """Create the database, or bring it up to this release."""
    from whyhire_db.migrations import HEAD

    connect()
    click.echo(f"The database is at version {HEAD}.")
