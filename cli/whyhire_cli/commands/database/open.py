import click

from whyhire_cli.service import admin
from whyhire_service import backups


@click.command()
def command() -> None:
    opened = backups.open_service(admin())
    click.echo("The service is open." if opened else "The service was open already.")
