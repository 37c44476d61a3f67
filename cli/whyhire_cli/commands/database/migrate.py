import click

from whyhire_cli.service import admin
from whyhire_service import installation


@click.command()
def command() -> None:
    click.echo(f"The database is at version {installation.schema_version(admin())}.")
